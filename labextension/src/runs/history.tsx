/** The stored runs of all clusters. */

import * as React from 'react';

import { downloadRuns, fetchRuns } from '../activity/requests';
import type { Run, RunList } from '../activity/shapes';
import { messageOf, useAction } from '../components/action';
import { Failure } from '../components/notices';
import { Pager } from '../components/pager';
import { formatMoment } from '../format';
import { Heading } from '../monitor/heading';
import { useWhileVisible, type PanelProps, type Scene } from '../monitor/scene';
import { Comparison } from './comparison';
import { Figure, FIGURES, RunState } from './figures';
import { Reruns } from './reruns';

export function History({ scene }: PanelProps): React.ReactNode {
  const [first, setFirst] = React.useState(0);
  const [ticked, setTicked] = React.useState<readonly Run[]>([]);
  const { list, failure } = useRuns(scene, first);
  const action = useAction();
  if (!list?.total) {
    return failure && <Failure>Cannot list the stored runs. {failure}</Failure>;
  }
  const isTicked = (run: Run) => ticked.some(({ id }) => id === run.id);
  const toggle = (run: Run) =>
    setTicked(isTicked(run) ? ticked.filter(({ id }) => id !== run.id) : [...ticked.slice(-1), run]);
  return (
    <>
      <Reruns runs={list.runs} />
      <section aria-label="History">
        <Heading title="History">
          <Pager noun="runs" page={list} onTurn={setFirst} />
          {(['json', 'csv'] as const).map((format) => (
            <button
              key={format}
              className="hepdeck-Link"
              onClick={() => action.run(() => downloadRuns(scene.client, format))}
            >
              Export {format.toUpperCase()}
            </button>
          ))}
        </Heading>
        {(failure ?? action.failure) && <Failure>{failure ?? action.failure}</Failure>}
        <div className="hepdeck-History">
          <table className="hepdeck-Figures">
            <thead>
              <tr>
                <th scope="col">Tick to compare</th>
                <th scope="col" data-field="cluster">
                  Cluster
                </th>
                {FIGURES.map(({ field, label }) => (
                  <th key={field} scope="col" data-field={field}>
                    {label}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {list.runs.map((run) => (
                <tr key={run.id}>
                  <th scope="row">
                    <label>
                      <input type="checkbox" checked={isTicked(run)} onChange={() => toggle(run)} />
                      {formatMoment(run.started)} <RunState run={run} />
                    </label>
                  </th>
                  <td data-field="cluster" title={run.cluster}>
                    {run.cluster}
                  </td>
                  {FIGURES.map((figure) => (
                    <td key={figure.field} data-field={figure.field}>
                      <Figure run={run} figure={figure} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </section>
      {ticked.length > 0 && <Comparison runs={ticked} />}
    </>
  );
}

/** A page of runs, fetched again when a run ends or the server is back. The last page stays until the next has come. */
function useRuns(scene: Scene, first: number): { list: RunList | null; failure: string | null } {
  const { client, live, visible } = scene;
  const ended = useWhileVisible(scene, live, live.getEnded);
  const [list, setList] = React.useState<RunList | null>(null);
  const [failure, setFailure] = React.useState<string | null>(null);
  React.useEffect(() => {
    let wanted = true;
    if (visible && ended) {
      fetchRuns(client, first).then(
        (page) => {
          if (wanted) {
            setList(page);
            setFailure(null);
          }
        },
        (error: unknown) => wanted && setFailure(messageOf(error)),
      );
    }
    return () => {
      wanted = false;
    };
  }, [client, first, ended, visible]);
  return { list, failure };
}
