import { HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { reconciled, type History } from '../activity/history';
import { periodOf, SPANS, type Span } from '../activity/period';
import type { Live } from '../api/live';
import type { ClusterStatus } from '../api/shapes';
import { Empty, Failure, Loading, Warning } from '../components/notices';
import { counted } from '../format';
import { CacheView } from './cache';
import { CpuView } from './cpu';
import { NetworkView } from './network';
import { Runs, type Cancel } from './runs';
import { TasksView } from './tasks';

interface MonitorProps {
  live: Live;
  cluster: string | null;
  onChoose: (cluster: string) => void;
  onCancel: Cancel;
}

export function Monitor({ live, cluster, onChoose, onCancel }: MonitorProps): React.ReactElement {
  const clusters = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const watched = React.useSyncExternalStore(live.subscribe, live.getWatched);
  const [span, setSpan] = React.useState<Span>('recent');
  const names = new Set([...(cluster ? [cluster] : []), ...(clusters.value ?? []).map(({ name }) => name)]);
  const status = clusters.value?.find(({ name }) => name === cluster);
  const history = watched.cluster === cluster ? watched.value : null;

  const first = clusters.value?.[0]?.name;
  React.useEffect(() => {
    if (!cluster && first) {
      onChoose(first);
    }
  }, [cluster, first, onChoose]);

  let notice;
  if (clusters.failure) {
    notice = <Failure>{clusters.failure}</Failure>;
  } else if (!clusters.value) {
    notice = <Loading>Looking for clusters…</Loading>;
  } else if (!status) {
    notice = (
      <Empty>
        {cluster ? `The cluster "${cluster}" is not running.` : 'No clusters.'} Start one in the hepdeck sidebar.
      </Empty>
    );
  } else {
    notice = <ClusterNotice status={status} failure={watched.failure} loaded={history !== null} />;
  }

  return (
    <>
      <div className="hepdeck-Monitor-toolbar">
        {cluster && (
          <HTMLSelect
            aria-label="Cluster"
            options={[...names].sort()}
            value={cluster}
            onChange={(event) => onChoose(event.target.value)}
          />
        )}
        <span className="hepdeck-Monitor-workers">
          {status?.state === 'running' && `${status.ready} of ${counted(status.requested, 'worker')} ready`}
        </span>
        <HTMLSelect
          aria-label="Period"
          options={Object.entries(SPANS).map(([value, label]) => ({ value, label }))}
          value={span}
          onChange={(event) => setSpan(event.target.value as Span)}
        />
      </div>
      <div className="hepdeck-Monitor-body" tabIndex={0}>
        {notice}
        {history && <Activity history={reconciled(history, status)} span={span} onCancel={onCancel} />}
      </div>
    </>
  );
}

function ClusterNotice(props: { status: ClusterStatus; failure: string | null; loaded: boolean }): React.ReactNode {
  const { state, message, failed } = props.status;
  if (state === 'starting') {
    return <Loading>The cluster is starting…</Loading>;
  }
  if (state === 'ended') {
    return <Failure>{message ?? 'The cluster has ended.'} Start another in the hepdeck sidebar.</Failure>;
  }
  const trouble = state === 'unreachable' ? (message ?? 'The cluster does not answer.') : props.failure;
  if (trouble) {
    return <Failure>{trouble} If this lasts, stop the cluster in the sidebar and start another.</Failure>;
  }
  if (failed) {
    return <Failure>{message}</Failure>;
  }
  if (!props.loaded) {
    return <Loading>Fetching the history…</Loading>;
  }
  // A run that waits for workers would otherwise look stuck.
  return message && props.status.ready === 0 && <Warning>{message}</Warning>;
}

function Activity({ history, span, onCancel }: { history: History; span: Span; onCancel: Cancel }): React.ReactElement {
  const period = periodOf(history, span);
  return (
    <>
      <Runs history={history} onCancel={onCancel} />
      <div className="hepdeck-Monitor-views">
        <TasksView history={history} period={period} />
        <CpuView history={history} period={period} />
        <NetworkView history={history} period={period} />
        <CacheView history={history} period={period} />
      </div>
    </>
  );
}
