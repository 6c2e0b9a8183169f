import * as React from 'react';

import type { Run } from '../activity/shapes';
import { Empty } from '../components/notices';
import { usePicture, useWhileVisible, type PanelProps } from '../monitor/scene';
import { CurrentRun } from './current';
import { History } from './history';

const NEED = {};

// A cluster that has ended sends no last picture.
const CUT_OFF = { state: 'cancelled', error: 'The cluster ended before the run did.' } as const;

export function RunsPanel({ scene }: PanelProps): React.ReactElement {
  const { live, focus } = scene;
  const picture = usePicture(scene, NEED);
  const ended = useWhileVisible(scene, live, live.getEnded);
  const isGone = useWhileVisible(scene, live, () => (focus.status?.state ?? 'ended') === 'ended');
  const settled = (run: Run) =>
    isGone && run.state === 'running' ? (ended?.find(({ id }) => id === run.id) ?? { ...run, ...CUT_OFF }) : run;
  return (
    <>
      {picture?.runs.length === 0 && !isGone && (
        <Empty>
          No runs yet. Ask for a result of <code>cluster.RDataFrame(…)</code> in a notebook, and it shows here.
        </Empty>
      )}
      {picture?.runs.map((run, index) => (
        <CurrentRun
          key={run.id}
          run={settled(run)}
          title={index ? 'Earlier run' : 'Latest run'}
          client={scene.client}
        />
      ))}
      <History scene={scene} />
    </>
  );
}
