import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Failure } from '../../../shared/components/notices';
import { RUN_TONES } from '../../../shared/components/state';
import { counted, formatCount, formatTimestamp } from '../../../shared/format';
import { useAction } from '../../../shared/hooks/action';
import type { Client } from '../../api/client';
import type { Run } from '../../api/shapes';
import { FIGURES, nameOf, placeOf, RunFigure, RunState } from './figures';
import { Remarks, RunFailure } from './remarks';

/** A run in progress, or the cluster's latest. */
export function CurrentRun({ run, title, client }: { run: Run; title: string; client: Client }): React.ReactElement {
  const action = useAction();
  const cancel = () => action.run(() => client.cancel(run.cluster, run.id));
  const subject = `${nameOf(run)} · ${placeOf(run)}`;
  return (
    <section className="hepdeck-CurrentRun" aria-label={title}>
      <header>
        <h3>{title}</h3>
        <RunState run={run} />
        <span className="hepdeck-Monitor-summary">
          {formatTimestamp(run.started)} · {counted(run.files, 'file')} · {formatCount(run.chunks_done)} of{' '}
          {counted(run.chunks, 'chunk')}
        </span>
        {run.state === 'running' && (
          <Button className="hepdeck-Button" disabled={action.busy} onClick={cancel}>
            Cancel
          </Button>
        )}
      </header>
      {run.subject && (
        <p className="hepdeck-CurrentRun-subject" title={subject}>
          {subject}
        </p>
      )}
      {action.failure && <Failure>{action.failure}</Failure>}
      <RunFailure run={run} />
      <progress
        aria-label="Chunks done"
        data-tone={RUN_TONES[run.state]}
        value={run.chunks_done}
        max={run.chunks || 1}
      />
      <dl>
        {FIGURES.map((figure) => (
          <div key={figure.field} data-field={figure.field}>
            <dt>{figure.label}</dt>
            <dd>
              <RunFigure run={run} figure={figure} />
            </dd>
          </div>
        ))}
      </dl>
      <Remarks run={run} />
    </section>
  );
}
