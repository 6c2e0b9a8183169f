/** The stored runs of all clusters. */

import * as React from 'react';

import { Failure } from '../../../shared/components/notices';
import { Pager } from '../../../shared/components/pager';
import { messageOf } from '../../../shared/errors';
import { formatTimestamp } from '../../../shared/format';
import { useAction } from '../../../shared/hooks/action';
import type { Run, RunList } from '../../api/shapes';
import { useWhileVisible, type PanelContext, type PanelProps } from '../context';
import { SectionHeading } from '../heading';
import { Comparison } from './comparison';
import { downloadRuns } from './download';
import { FIGURES, RunFigure, RunState } from './figures';
import { Reruns } from './reruns';

export function RunHistory({ context }: PanelProps): React.ReactNode {
  const [first, setFirst] = React.useState(0);
  const [ticked, setTicked] = React.useState<readonly Run[]>([]);
  const { list, failure } = useRuns(context, first);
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
        <SectionHeading title="History">
          <Pager noun="runs" page={list} onTurn={setFirst} />
          {(['json', 'csv'] as const).map((format) => (
            <button
              key={format}
              className="hepdeck-Link"
              onClick={() => action.run(() => downloadRuns(context.client, format))}
            >
              Export {format.toUpperCase()}
            </button>
          ))}
        </SectionHeading>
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
                      {formatTimestamp(run.started)} <RunState run={run} />
                    </label>
                  </th>
                  <td data-field="cluster" title={run.cluster}>
                    {run.cluster}
                  </td>
                  {FIGURES.map((figure) => (
                    <td key={figure.field} data-field={figure.field}>
                      <RunFigure run={run} figure={figure} />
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

/**
 * Fetch a page of runs, and again when a run ends or the server is back. The last page stays until the next arrives.
 */
function useRuns(context: PanelContext, first: number): { list: RunList | null; failure: string | null } {
  const { client, live, visible } = context;
  const ended = useWhileVisible(context, live, live.getEnded);
  const [list, setList] = React.useState<RunList | null>(null);
  const [failure, setFailure] = React.useState<string | null>(null);
  React.useEffect(() => {
    let isCurrent = true;
    if (visible && ended) {
      client.runs(first).then(
        (page) => {
          if (isCurrent) {
            setList(page);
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
  return { list, failure };
}
