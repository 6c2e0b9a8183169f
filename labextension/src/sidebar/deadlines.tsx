import * as React from 'react';

import type { Live } from '../api/live';
import type { ClusterStatus } from '../api/shapes';
import { Failure, Warning } from '../components/notices';
import { formatTimeLeft } from '../format';
import { alarmOf } from './credentials';

const SOON = 300;

function everySecond(listener: () => void): () => void {
  const timer = setInterval(listener, 1000);
  return () => clearInterval(timer);
}

/** What runs out: the credentials, and the time until an idle cluster stops. Only this part is redrawn each second. */
export function Deadlines({ status, live }: { status: ClusterStatus; live: Live }): React.ReactElement {
  const now = React.useSyncExternalStore(everySecond, () => Math.ceil(live.now()));
  return (
    <>
      {status.credentials.map((credential) => {
        const alarm = alarmOf(credential, now);
        const Notice = alarm?.severe ? Failure : Warning;
        return alarm && <Notice key={credential.kind}>{alarm.text}</Notice>;
      })}
      {status.stops_at !== null && (
        <p role="timer" className={status.stops_at - now < SOON ? 'hepdeck-Warning' : undefined}>
          Idle: stops in {formatTimeLeft(status.stops_at - now)}
        </p>
      )}
    </>
  );
}
