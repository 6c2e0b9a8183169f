import * as React from 'react';

import { Empty, Failure, Loading } from '../../shared/components/notices';
import type { ClusterStatus } from '../api/shapes';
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
      {clusters && <Cards clusters={clusters} {...props} />}
    </>
  );
}

function Cards(props: {
  clusters: ClusterStatus[];
  connection: Connection;
  actions: ClusterActions;
}): React.ReactElement {
  const { clusters, connection, actions } = props;
  // A later cluster of the same name gets a new card.
  const keyOf = ({ name, started }: ClusterStatus) => `${name} ${started}`;
  const [first] = React.useState(() => new Set(clusters.map(keyOf)));
  return (
    <ul className="hepdeck-Clusters" tabIndex={-1}>
      {clusters.map((status) => (
        <ClusterCard
          key={keyOf(status)}
          status={status}
          connection={connection}
          actions={actions}
          isNew={!first.has(keyOf(status))}
        />
      ))}
    </ul>
  );
}
