import * as React from 'react';

import { Empty } from '../../../shared/components/notices';
import type { Run } from '../../api/shapes';
import { useIsGone, usePanelData, useWhileVisible, type PanelProps } from '../context';
import { CurrentRun } from './current';
import { Reruns } from './reruns';
import { useStoredRuns } from './stored';

const QUERY_PART = {};

// The unfinished runs of a cluster that has ended are shown with these fields.
const INTERRUPTED = { state: 'cancelled', error: 'The cluster ended before the run did.' } as const;

export function RunsPanel({ context }: PanelProps): React.ReactElement {
  const { live } = context;
  const data = usePanelData(context, QUERY_PART);
  const ended = useWhileVisible(context, live, live.getEnded);
  const isGone = useIsGone(context);
  const stored = useStoredRuns(context, 0).value;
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
      {stored && <Reruns runs={stored.runs} />}
    </>
  );
}
