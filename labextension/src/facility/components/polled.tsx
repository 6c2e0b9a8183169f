/** Polling, which keeps the facility's pages current. */

import * as React from 'react';

import { Loading, Retry } from '../../shared/components/notices';
import { useFetched, type Fetched } from '../../shared/hooks/fetched';
import { useLastValue } from '../../shared/hooks/last-value';

/**
 * Like useFetched, but fetches again `seconds` after each answer while the page is visible, and keeps the last value.
 */
export function usePolled<T>(fetch: () => Promise<T>, seconds = 3): Fetched<T> {
  const [answers, answered] = React.useReducer((count: number) => count + 1, 0);
  const { value, failure, reload } = useFetched(React.useCallback(() => fetch().finally(answered), [fetch]));
  React.useEffect(() => {
    if (!answers) {
      return;
    }
    const timer = setInterval(() => {
      if (!document.hidden) {
        clearInterval(timer);
        reload();
      }
    }, 1000 * seconds);
    return () => clearInterval(timer);
  }, [answers, reload, seconds]);
  return { value: useLastValue(value), failure, reload };
}

/** Renders fetched data, or its loading or failed state. The last value stays visible below a failure. */
export function Loaded<T>(props: {
  from: Fetched<T>;
  /** What is being loaded, such as "the clusters". */
  what: string;
  children: (value: T) => React.ReactNode;
}): React.ReactElement {
  const { value, failure, reload } = props.from;
  return (
    <>
      {failure && <Retry failure={value ? `${failure}\nWhat follows may be out of date.` : failure} onRetry={reload} />}
      {value ? props.children(value) : !failure && <Loading>Loading {props.what}…</Loading>}
    </>
  );
}
