/** The head of the monitor: the latest run, and the few before it to compare with. */

import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { History } from '../activity/history';
import { COMPARED_RUNS } from '../activity/period';
import type { RunRecord } from '../api/shapes';
import { useAction } from '../components/action';
import { Empty, Failure } from '../components/notices';
import { State, type Tone } from '../components/state';
import { counted, formatBytes, formatClock, formatCount, formatSeconds, formatShare } from '../format';
import { Remarks } from './remarks';

export type Cancel = (run: RunRecord) => Promise<void>;

const TONES: Record<RunRecord['state'], Tone> = { running: 'busy', done: 'good', failed: 'bad', cancelled: 'quiet' };

const FIGURES = [
  { field: 'seconds', label: 'Time', format: formatSeconds },
  { field: 'entries', label: 'Entries', format: formatCount },
  { field: 'bytes_from_cache', label: 'From cache', format: formatBytes },
  { field: 'bytes_from_origin', label: 'From origin', format: formatBytes },
  { field: 'hit_rate', label: 'Hit rate', format: formatShare },
] as const;

export function Runs({ history, onCancel }: { history: History; onCancel: Cancel }): React.ReactElement {
  const [latest, ...earlier] = history.runs
    .slice(-COMPARED_RUNS)
    .reverse()
    // A record changes only when a task ends, but the clock should not stand still in between.
    .map((run) => (run.state === 'running' ? { ...run, seconds: history.now - run.started } : run));
  if (!latest) {
    return (
      <Empty>
        No runs yet. Ask for a result of <code>cluster.RDataFrame(…)</code> in a notebook, and it shows here.
      </Empty>
    );
  }
  return (
    <div className="hepdeck-Runs">
      <LatestRun key={latest.id} run={latest} onCancel={onCancel} />
      {earlier.length > 0 && <EarlierRuns runs={earlier} />}
    </div>
  );
}

function LatestRun({ run, onCancel }: { run: RunRecord; onCancel: Cancel }): React.ReactElement {
  const action = useAction();
  return (
    <section className="hepdeck-LatestRun" aria-label="Latest run">
      <header>
        <h3>Latest run</h3>
        <State state={run.state} tone={TONES[run.state]} />
        <span className="hepdeck-View-summary">
          {formatClock(run.started)} · {counted(run.files, 'file')} · {formatCount(run.chunks_done)} of{' '}
          {counted(run.chunks, 'chunk')}
        </span>
        {run.state === 'running' && (
          <Button className="hepdeck-Button" disabled={action.busy} onClick={() => action.run(() => onCancel(run))}>
            Cancel
          </Button>
        )}
      </header>
      {action.failure && <Failure>{action.failure}</Failure>}
      <progress aria-label="Chunks done" data-tone={TONES[run.state]} value={run.chunks_done} max={run.chunks || 1} />
      <dl>
        {FIGURES.map(({ field, label, format }) => (
          <div key={field} data-field={field}>
            <dt>{label}</dt>
            <dd>
              <data value={run[field]}>{format(run[field])}</data>
            </dd>
          </div>
        ))}
      </dl>
      <Remarks run={run} />
      {run.state === 'failed' && (
        <Failure>
          <pre tabIndex={0}>{run.error}</pre>
          When that is mended, run the cell again.
        </Failure>
      )}
    </section>
  );
}

function EarlierRuns({ runs }: { runs: RunRecord[] }): React.ReactElement {
  return (
    <table className="hepdeck-EarlierRuns" aria-label="Earlier runs">
      <thead>
        <tr>
          <th scope="col">Earlier runs</th>
          {FIGURES.map(({ field, label }) => (
            <th key={field} scope="col">
              {label}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.id} title={run.error ?? undefined}>
            <th scope="row">
              {formatClock(run.started)} <State state={run.state} tone={TONES[run.state]} />
            </th>
            {FIGURES.map(({ field, format }) => (
              <td key={field} data-field={field}>
                <data value={run[field]}>{format(run[field])}</data>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
