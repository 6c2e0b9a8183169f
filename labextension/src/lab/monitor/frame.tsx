/** The frame of every panel: the menus for cluster and period, and a notice if no new data is coming. */

import { Button, HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { optionsFromLabels } from '../../shared/components/fields';
import { Empty, Failure, Loading, Warning } from '../../shared/components/notices';
import { counted } from '../../shared/format';
import type { ClusterStatus, Span } from '../api/shapes';
import { useWhileVisible, type PanelProps } from './context';

const SPANS: Record<Span, string> = {
  recent: 'Recent runs',
  latest: 'Latest run',
  minutes: 'Last 5 minutes',
  hour: 'Last hour',
};

export function Frame(props: React.PropsWithChildren<PanelProps & { hasPeriod: boolean }>): React.ReactElement {
  const { context } = props;
  const { live, selection } = context;
  const clusters = useWhileVisible(context, live, live.getClusters);
  const watched = useWhileVisible(context, live, live.getWatched);
  const { cluster, span, zoom } = useWhileVisible(context, selection, selection.get);
  const names = new Set([...(cluster ? [cluster] : []), ...(clusters.value ?? []).map(({ name }) => name)]);
  const status = clusters.value?.find(({ name }) => name === cluster);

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
    notice = <ClusterNotice status={status} failure={watched.failure} loaded={watched.value !== null} />;
  }

  return (
    <>
      <div className="hepdeck-Monitor-toolbar">
        {cluster && (
          <HTMLSelect
            aria-label="Cluster"
            options={[...names].sort()}
            value={cluster}
            onChange={(event) => selection.choose(event.target.value)}
          />
        )}
        <span className="hepdeck-Monitor-workers">
          {!props.hasPeriod &&
            status?.state === 'running' &&
            `${status.ready} of ${counted(status.requested, 'worker')} ready`}
        </span>
        {props.hasPeriod && zoom && (
          <Button minimal className="hepdeck-Monitor-unzoom" onClick={() => selection.change({ zoom: null })}>
            Zoom out
          </Button>
        )}
        {props.hasPeriod && (
          <HTMLSelect
            aria-label="Period"
            options={optionsFromLabels(SPANS)}
            value={span}
            onChange={(event) => selection.change({ span: event.target.value as Span, zoom: null })}
          />
        )}
      </div>
      {/* The key resets a panel's own selections, which mean nothing on another cluster. */}
      <div className="hepdeck-Monitor-body" tabIndex={0} key={cluster}>
        {notice}
        {props.children}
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
