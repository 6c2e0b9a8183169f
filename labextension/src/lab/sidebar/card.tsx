import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { ActionFailure, Failure, Warning } from '../../shared/components/notices';
import { State, type Tone } from '../../shared/components/state';
import { counted } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import type { ClusterStatus } from '../api/shapes';
import { rescale, scaleTo } from '../components/scale';
import type { Connection } from '../tokens';
import { Deadlines } from './deadlines';
import { Jobs } from './jobs';
import { showLogs } from './logs';
import { Setup } from './setup';
import { stopCluster } from './stop';
import { WorkerCounts } from './workers';

/** The actions of a cluster's buttons that affect the rest of JupyterLab. */
export interface ClusterActions {
  readonly connect: (cluster: string) => Promise<void>;
  readonly monitor: (cluster: string) => Promise<void>;
}

const TONES: Record<ClusterStatus['state'], Tone> = {
  starting: 'busy',
  running: 'good',
  unreachable: 'bad',
  ended: 'quiet',
};

/** A cluster's state. A running cluster with no ready worker cannot work yet, so it shows as waiting or failed. */
function ClusterState({ status }: { status: ClusterStatus }): React.ReactElement {
  const { state, failed, ready, requested } = status;
  if (state === 'running' && ready === 0 && requested > 0) {
    return failed ? <State state="failed" tone="bad" /> : <State state="waiting" tone="waiting" />;
  }
  return <State state={state} tone={failed ? 'bad' : TONES[state]} />;
}

function Message({ status }: { status: ClusterStatus }): React.ReactNode {
  const { message, state, failed } = status;
  if (!message || state === 'ended') {
    return message && <p>{message}</p>;
  }
  return failed || state === 'unreachable' ? <Failure>{message}</Failure> : <Warning>{message}</Warning>;
}

export function ClusterCard(props: {
  status: ClusterStatus;
  connection: Connection;
  actions: ClusterActions;
  /** Whether the cluster was started after the list was first shown. */
  isNew: boolean;
}): React.ReactElement {
  const { status, actions, isNew } = props;
  const { client, live } = props.connection;
  const { name, state, scale } = status;
  const action = useAction();
  const card = React.useRef<HTMLLIElement>(null);

  // A failure is about the cluster as it was then, and would draw the eye from what the card says now.
  const { dismiss } = action;
  const isOffline = React.useSyncExternalStore(live.subscribe, () => live.getClusters().failure !== null);
  React.useEffect(dismiss, [dismiss, state, status.failed, scale?.workers, scale?.min_workers, isOffline]);

  // The card grows when the cluster has started, so it is brought into view again.
  const isStarting = state === 'starting';
  React.useEffect(() => {
    if (isNew) {
      card.current?.scrollIntoView({ block: 'nearest' });
    }
  }, [isNew, isStarting]);

  // The keyboard's focus stays in the sidebar when Stop or Remove takes the card away.
  React.useLayoutEffect(() => {
    const node = card.current;
    return () => {
      if (node?.contains(document.activeElement)) {
        node.parentElement?.focus({ preventScroll: true });
      }
    };
  }, []);

  const stop = () => stopCluster(client, status);
  const openLog = (log: string) => void showLogs(client, name, log);
  const button = (label: string, title: string, work: () => Promise<void> | void) => (
    <ActionButton title={title} disabled={action.busy} onClick={() => action.run(work)}>
      {label}
    </ActionButton>
  );

  return (
    <li ref={card} className="hepdeck-Cluster" aria-label={name} aria-busy={action.busy}>
      <header>
        <h4 title={name}>{name}</h4>
        <ClusterState status={status} />
      </header>
      {state === 'running' && <WorkerCounts status={status} />}
      {status.active_runs > 0 && <p>{counted(status.active_runs, 'run')} in progress</p>}
      <Message status={status} />
      {status.failed &&
        scale &&
        button('Try again', 'Submit the missing jobs again', () => scaleTo(client, name, scale))}
      <Deadlines status={status} live={live} />
      <div className="hepdeck-Cluster-buttons">
        {state === 'running' && (
          <>
            {button('Connect', 'Write and run the cell that connects the notebook', () => actions.connect(name))}
            {button('Monitor', 'Watch its runs beside the notebook', () => actions.monitor(name))}
            {scale && button('Scale', 'Change the number of workers', () => rescale(client, status, scale))}
          </>
        )}
        {state === 'ended'
          ? button('Remove', 'Take it off this list', stop)
          : button('Stop', 'Stop this cluster', stop)}
      </div>
      <ActionFailure action={action} />
      <div className="hepdeck-Cluster-links">
        <button className="hepdeck-Link" onClick={() => openLog('supervisor')}>
          Logs
        </button>
        {status.has_dashboard && (
          <a className="hepdeck-Link" href={client.dashboardUrl(name)} target="_blank" rel="noopener">
            Dask dashboard
          </a>
        )}
      </div>
      <Setup client={client} cluster={name} />
      {status.jobs.length > 0 && <Jobs jobs={status.jobs} onLog={openLog} />}
    </li>
  );
}
