import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { Client } from '../api/client';
import type { ClusterStatus } from '../api/shapes';
import { useAction } from '../components/action';
import { Failure } from '../components/notices';
import { State, type Tone } from '../components/state';
import { counted, formatCount } from '../format';
import { askForWorkers, confirmStop } from './dialogs';

/** What a cluster's buttons do to the rest of JupyterLab. */
export interface Workspace {
  readonly insertCode: (cluster: string) => void;
  readonly monitor: (cluster: string) => Promise<void>;
}

const TONES: Record<ClusterStatus['state'], Tone> = {
  starting: 'busy',
  running: 'good',
  unreachable: 'bad',
  ended: 'quiet',
};

const COUNTS = ['requested', 'connected', 'ready'] as const;

export function ClusterCard(props: {
  status: ClusterStatus;
  client: Client;
  workspace: Workspace;
}): React.ReactElement {
  const { status, client, workspace } = props;
  const { name, state } = status;
  const action = useAction();

  async function scale(): Promise<void> {
    const workers = await askForWorkers(status);
    if (workers !== null) {
      await client.scale(name, { workers });
    }
  }

  async function stop(): Promise<void> {
    if (status.active_runs === 0 || (await confirmStop(status))) {
      await client.stop(name);
    }
  }

  const button = (label: string, title: string, work: () => Promise<void> | void) => (
    <Button className="hepdeck-Button" title={title} disabled={action.busy} onClick={() => action.run(work)}>
      {label}
    </Button>
  );

  return (
    <li className="hepdeck-Cluster" aria-label={name} aria-busy={action.busy}>
      <header>
        <h4 title={`${name}\nBackend: ${status.backend}\nCache: ${status.cache}`}>{name}</h4>
        <State state={state} tone={status.failed && state === 'running' ? 'bad' : TONES[state]} />
      </header>
      {state === 'running' && (
        <dl aria-label="Workers">
          {COUNTS.map((count) => (
            <div key={count} data-field={count}>
              <dt>{count}</dt>
              <dd>{formatCount(status[count])}</dd>
            </div>
          ))}
        </dl>
      )}
      {status.active_runs > 0 && <p>{counted(status.active_runs, 'run')} in progress</p>}
      {status.message &&
        (status.failed || state === 'unreachable' ? <Failure>{status.message}</Failure> : <p>{status.message}</p>)}
      <div className="hepdeck-Cluster-buttons">
        {state === 'running' && (
          <>
            {button('Insert code', 'Connect the notebook to this cluster', () => workspace.insertCode(name))}
            {button('Monitor', 'Watch its runs beside the notebook', () => workspace.monitor(name))}
            {button('Scale', 'Change the number of workers', scale)}
          </>
        )}
        {state === 'ended'
          ? button('Remove', 'Take it off this list', stop)
          : button('Stop', 'Stop this cluster', stop)}
      </div>
      {action.failure && <Failure>{action.failure}</Failure>}
    </li>
  );
}
