/** The stored runs of all clusters. */

import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { ActionFailure, Empty, Failure, Loading } from '../../../shared/components/notices';
import { Pager } from '../../../shared/components/pager';
import { formatTimestamp } from '../../../shared/format';
import { useAction } from '../../../shared/hooks/action';
import type { Run } from '../../api/shapes';
import { useWhileVisible, type PanelProps } from '../context';
import { FIGURES, nameOf, placeOf, RunFigure, RunState } from '../runs/figures';
import { useStoredRuns } from '../runs/stored';
import { download } from '../../components/download';

export function HistoryPanel({ context }: PanelProps): React.ReactElement {
  const { client, live, showRuns } = context;
  const [first, setFirst] = React.useState(0);
  const [picked, setPicked] = React.useState<readonly Run[]>([]);
  const { value: list, failure } = useStoredRuns(context, first);
  const lost = useWhileVisible(context, live, live.getClusters).failure;
  const action = useAction();
  // A live view's row is replaced by each of its runs, so its tick goes to the latest.
  const ticked = picked.map((run) => {
    const series = run.subject?.series;
    return list?.runs.find(({ subject }) => series && subject?.series === series)?.id ?? run.id;
  });
  const toggle = (run: Run) =>
    setPicked(ticked.includes(run.id) ? picked.filter((_, at) => ticked[at] !== run.id) : [...picked.slice(-1), run]);
  const save = (format: 'json' | 'csv') =>
    action.run(async () => download(`hepdeck-runs.${format}`, await client.exportRuns(format)));
  const trouble = lost ?? (failure && `Cannot list the stored runs. ${failure}`);
  return (
    <>
      {list && list.total > 0 && (
        <div className="hepdeck-Monitor-toolbar hepdeck-History-toolbar">
          <Button
            className="hepdeck-Button"
            aria-disabled={ticked.length < 2}
            onClick={() => ticked.length === 2 && showRuns(ticked)}
          >
            Compare
          </Button>
          <span className="hepdeck-Monitor-workers">{['Tick two runs', 'Tick another'][ticked.length]}</span>
          <Pager noun="runs" page={list} onTurn={setFirst} />
          {(['json', 'csv'] as const).map((format) => (
            <button key={format} className="hepdeck-Link" onClick={() => save(format)}>
              Export {format.toUpperCase()}
            </button>
          ))}
        </div>
      )}
      <div className="hepdeck-Monitor-body hepdeck-History">
        {trouble && <Failure>{trouble}</Failure>}
        <ActionFailure action={action} />
        {!list && !trouble && <Loading>Listing the runs…</Loading>}
        {list?.total === 0 && <Empty>No runs yet. Each run on a cluster is listed here once it has ended.</Empty>}
        {list && list.total > 0 && (
          <table className="hepdeck-Figures" aria-label="Stored runs">
            <thead>
              <tr>
                <th scope="col">Run</th>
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
                <Row
                  key={run.subject?.series ?? run.id}
                  run={run}
                  isTicked={ticked.includes(run.id)}
                  onTick={() => toggle(run)}
                  onOpen={() => showRuns([run.id])}
                />
              ))}
            </tbody>
          </table>
        )}
      </div>
    </>
  );
}

function Row(props: { run: Run; isTicked: boolean; onTick: () => void; onOpen: () => void }): React.ReactElement {
  const { run } = props;
  const started = formatTimestamp(run.started);
  return (
    <tr>
      <th scope="row">
        <div className="hepdeck-History-run">
          <input
            type="checkbox"
            aria-label={`Compare ${nameOf(run)}, started ${started}`}
            checked={props.isTicked}
            onChange={props.onTick}
          />
          <span>
            <button className="hepdeck-Link" title={nameOf(run)} onClick={props.onOpen}>
              {nameOf(run)}
            </button>
            <RunState run={run} />
          </span>
          <small title={placeOf(run)}>{[started, placeOf(run)].filter(Boolean).join(' · ')}</small>
        </div>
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
  );
}
