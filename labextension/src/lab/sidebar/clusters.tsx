import * as React from 'react';

import { Empty, Failure, Loading } from '../../shared/components/notices';
import type { Connection } from '../tokens';
import { ClusterCard, type ClusterActions } from './card';
import { Faults } from './faults';

export function Clusters(props: { connection: Connection; actions: ClusterActions }): React.ReactElement {
  const { live } = props.connection;
  const { value: clusters, failure } = React.useSyncExternalStore(live.subscribe, live.getClusters);
  return (
    <>
      <Faults client={props.connection.client} />
      {failure && <Failure>{failure}</Failure>}
      {!failure && !clusters && <Loading>Looking for clusters…</Loading>}
      {!failure && clusters?.length === 0 && <Empty>No clusters. Start one below.</Empty>}
      <ul className="hepdeck-Clusters">
        {clusters?.map((status) => (
          <ClusterCard key={status.name} status={status} connection={props.connection} actions={props.actions} />
        ))}
      </ul>
    </>
  );
}
