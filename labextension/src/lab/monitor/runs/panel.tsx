import * as React from 'react';

import { Empty } from '../../../shared/components/notices';
import type { Run } from '../../api/shapes';
import { usePanelData, useWhileVisible, type PanelProps } from '../context';
import { CurrentRun } from './current';
import { RunHistory } from './history';

const QUERY_PART = {};

// A cluster that has ended sends no final panel data, so its unfinished runs are shown with these fields.
const INTERRUPTED = { state: 'cancelled', error: 'The cluster ended before the run did.' } as const;

export function RunsPanel({ context }: PanelProps): React.ReactElement {
  const { live, selection } = context;
  const data = usePanelData(context, QUERY_PART);
  const ended = useWhileVisible(context, live, live.getEnded);
  const isGone = useWhileVisible(context, live, () => (selection.status?.state ?? 'ended') === 'ended');
  const withFinalState = (run: Run) =>
    isGone && run.state === 'running' ? (ended?.find(({ id }) => id === run.id) ?? { ...run, ...INTERRUPTED }) : run;
  return (
    <>
      {data?.runs.length === 0 && !isGone && (
        <Empty>
          No runs yet. Ask for a result of <code>cluster.RDataFrame(…)</code> in a notebook, and it shows here.
        </Empty>
      )}
      {data?.runs.map((run, index) => (
        <CurrentRun
          key={run.id}
          run={withFinalState(run)}
          title={index ? 'Earlier run' : 'Latest run'}
          client={context.client}
        />
      ))}
      <RunHistory context={context} />
    </>
  );
}
