import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { counted, formatCount } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import type { ClusterStatus } from '../api/shapes';
import { rescale } from '../components/scale';
import type { Connection } from '../tokens';

/** One cluster. `started` distinguishes it from a later cluster of the same name. */
export type ClusterReference = { readonly cluster: string; readonly started: number };

/** A cluster under a cell: its workers as they come and go, and a button to scale it. */
export function ClusterOutput(props: { reference: ClusterReference; connection: Connection }): React.ReactElement {
  const { cluster } = props.reference;
  const { client, live } = props.connection;
  const { value, failure } = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const action = useAction();
  const status = value?.find(({ name, started }) => name === cluster && started === props.reference.started);
  const scale = failure ? null : status?.scale;
  return (
    <div className="hepdeck-Output hepdeck-cluster">
      <span>
        <b>{cluster}</b>: {failure ?? (status ? describe(status) : value ? 'not running' : 'looking for it…')}
      </span>
      {status && scale && (
        <ActionButton disabled={action.busy} onClick={() => action.run(() => rescale(client, status, scale))}>
          Scale
        </ActionButton>
      )}
    </div>
  );
}

function describe({ state, ready, requested, queued, backend, cache, message }: ClusterStatus): string {
  const waiting = queued ? `, ${formatCount(queued)} queued` : '';
  const workers = `${formatCount(ready)} of ${counted(requested, 'worker')} ready${waiting}`;
  const summary = state === 'running' ? `${workers} · ${backend} · cache ${cache}` : state;
  return message ? `${summary}\n${message}` : summary;
}
