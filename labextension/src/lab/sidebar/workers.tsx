import * as React from 'react';

import { counted, formatCount } from '../../shared/format';
import type { ClusterStatus } from '../api/shapes';

const COUNTS = {
  requested: 'Workers that the cluster wants now',
  queued: 'Workers whose jobs wait in the queue, or are held',
  running: 'Workers whose jobs have started',
  connected: 'Workers that have reached the scheduler',
  ready: 'Workers on which ROOT has started',
} as const;

/** The number of workers at each stage, from requested to ready. */
export function WorkerCounts({ status }: { status: ClusterStatus }): React.ReactElement {
  const { scale } = status;
  return (
    <>
      <dl aria-label="Workers">
        {Object.entries(COUNTS).map(([count, meaning]) => (
          <div key={count} data-field={count} title={meaning}>
            <dt>{count}</dt>
            <dd>{formatCount(status[count as keyof typeof COUNTS])}</dd>
          </div>
        ))}
      </dl>
      {typeof scale?.min_workers === 'number' && (
        <p>
          Adaptive: {formatCount(scale.min_workers)} to {counted(scale.workers, 'worker')}
        </p>
      )}
    </>
  );
}
