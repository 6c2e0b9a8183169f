import * as React from 'react';

import { messageOf } from '../../../shared/errors';
import type { Loadable } from '../../../shared/hooks/fetched';
import type { RunList } from '../../api/shapes';
import { useWhileVisible, type PanelContext } from '../context';

/**
 * Fetch a page of runs, and again when a run ends or the server is back. The last page stays until the next arrives.
 */
export function useStoredRuns(context: PanelContext, first: number): Loadable<RunList> {
  const { client, live, visible } = context;
  const ended = useWhileVisible(context, live, live.getEnded);
  const [value, setValue] = React.useState<RunList | null>(null);
  const [failure, setFailure] = React.useState<string | null>(null);
  React.useEffect(() => {
    let isCurrent = true;
    if (visible && ended) {
      client.runs(first).then(
        (page) => {
          if (isCurrent) {
            setValue(page);
            setFailure(null);
          }
        },
        (error: unknown) => isCurrent && setFailure(messageOf(error)),
      );
    }
    return () => {
      isCurrent = false;
    };
  }, [client, first, ended, visible]);
  return { value, failure };
}
