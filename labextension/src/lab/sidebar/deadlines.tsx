import * as React from 'react';

import { Failure, Warning } from '../../shared/components/notices';
import { formatTimeLeft } from '../../shared/format';
import type { LiveSocket } from '../api/live';
import type { ClusterStatus } from '../api/shapes';
import { warningOf } from './credentials';

const SOON = 300;

function everySecond(listener: () => void): () => void {
  const timer = setInterval(listener, 1000);
  return () => clearInterval(timer);
}

/** Countdowns to a credential's expiry and to an idle cluster's stop. Only this part is redrawn each second. */
export function Deadlines({ status, live }: { status: ClusterStatus; live: LiveSocket }): React.ReactElement {
  const now = React.useSyncExternalStore(everySecond, () => Math.ceil(live.now()));
  return (
    <>
      {status.credentials.map((credential) => {
        const warning = warningOf(credential, now);
        const Notice = warning?.severe ? Failure : Warning;
        return warning && <Notice key={credential.kind}>{warning.text}</Notice>;
      })}
      {status.stops_at !== null && (
        <p role="timer" className={status.stops_at - now < SOON ? 'hepdeck-Warning' : undefined}>
          Idle: stops in {formatTimeLeft(status.stops_at - now)}
        </p>
      )}
    </>
  );
}
