/** Following a plot or a warming that the server carries out. */

import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { messageOf, useAction } from '../components/action';
import { Failure, Warning } from '../components/notices';
import { formatBytes, formatCount, formatSeconds } from '../format';
import { Act } from './controls';
import type { Errand, Requests } from './requests';
import { Bar } from './usage';

const POLL_MS = 300;
const RETRY_MS = 2000;

export interface Followed {
  readonly errand: Errand | null;
  /** Why no news comes. */
  readonly failure: string | null;
}

/** `begun` is the server's first answer, or only an id after a reload. `onEnd` hears of an end that is seen to come. */
export function useErrand(requests: Requests, begun: Errand | string | null, onEnd: () => void): Followed {
  const [news, setNews] = React.useState<(Followed & { of: typeof begun }) | null>(null);
  React.useEffect(() => {
    if (begun === null) {
      return;
    }
    let errand = typeof begun === 'string' ? null : begun;
    let timer: number | undefined;
    let wanted = true;
    const id = typeof begun === 'string' ? begun : begun.id;
    async function poll(): Promise<void> {
      const wasRunning = errand !== null;
      let failure = null;
      try {
        errand = await requests.errand(id);
      } catch (error) {
        if (error instanceof ServerConnection.ResponseError) {
          errand &&= { ...errand, state: 'failed', error: error.message, histogram: null };
        } else {
          failure = messageOf(error);
        }
      }
      if (wanted) {
        setNews({ of: begun, errand, failure });
        if (failure || errand?.state === 'running') {
          timer = window.setTimeout(() => void poll(), failure ? RETRY_MS : POLL_MS);
        } else if (wasRunning) {
          onEnd();
        }
      }
    }
    void poll();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [requests, begun, onEnd]);
  return news?.of === begun ? news : { errand: typeof begun === 'string' ? null : begun, failure: null };
}

/** How far an errand is, or how it ended. */
export function Progress(props: {
  requests: Requests;
  followed: Followed;
  /** To say if it was cancelled. */
  cancelled: string;
  /** Stands below the error, if it failed. */
  children?: React.ReactNode;
}): React.ReactElement | null {
  const { errand, failure } = props.followed;
  const action = useAction();
  if (!errand) {
    return null;
  }
  const { run, state } = errand;
  const step = `${errand.step}… ${run?.waiting_for ?? ''}`;
  const figures = run && (
    <span>
      {formatCount(run.files_done)} of {formatCount(run.files)} files · {formatCount(run.entries)} entries ·{' '}
      {formatSeconds(run.seconds)} · {formatBytes(run.bytes_from_cache)} from cache,{' '}
      {formatBytes(run.bytes_from_origin)} from origin
    </span>
  );
  return (
    <div className="hepdeck-Errand" data-state={state}>
      {state === 'running' && (
        <>
          <header>
            <span className="hepdeck-Spinner" />
            <span role="status">{step}</span>
            <Act off={action.busy} onClick={() => action.run(() => props.requests.cancel(errand.id))}>
              Cancel
            </Act>
          </header>
          <Bar role="progressbar" label={errand.step} share={run?.chunks ? run.chunks_done / run.chunks : 0} />
          {figures ?? <span>&nbsp;</span>}
        </>
      )}
      {state === 'done' && <span role="status">Done: {figures}</span>}
      {state === 'cancelled' && <Warning>{props.cancelled}</Warning>}
      {state === 'failed' && (
        <Failure>
          <p>{errand.error}</p>
          {errand.details && <pre tabIndex={0}>{errand.details}</pre>}
          {props.children}
        </Failure>
      )}
      {errand.remarks.map((remark) => (
        <Warning key={remark}>{remark}</Warning>
      ))}
      {(failure ?? action.failure) && <Failure>{failure ?? action.failure}</Failure>}
    </div>
  );
}
