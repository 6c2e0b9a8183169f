/** The progress of a background operation: a plot or a warming that the server carries out. */

import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Failure, Warning, Warnings } from '../../shared/components/notices';
import { ShareBar } from '../../shared/components/share-bar';
import { messageOf } from '../../shared/errors';
import { formatBytes, formatCount, formatSeconds } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import type { DataClient } from '../api/data-client';
import type { BackgroundOperation } from '../api/shapes';

const POLL_MS = 300;
const RETRY_MS = 2000;

export interface OperationStatus {
  readonly operation: BackgroundOperation | null;
  /** Why the last poll failed. */
  readonly failure: string | null;
}

/**
 * Poll an operation until it ends. `started` is the server's first answer, or only the ID after a reload. `onEnd` is
 * not called for a restored operation that had already ended.
 */
export function useOperation(
  dataClient: DataClient,
  started: BackgroundOperation | string | null,
  onEnd: () => void,
): OperationStatus {
  const [latest, setLatest] = React.useState<(OperationStatus & { of: typeof started }) | null>(null);
  React.useEffect(() => {
    if (started === null) {
      return;
    }
    let operation = typeof started === 'string' ? null : started;
    let timer: number | undefined;
    let isCurrent = true;
    const id = typeof started === 'string' ? started : started.id;
    async function poll(): Promise<void> {
      const wasRunning = operation !== null;
      let failure = null;
      try {
        operation = await dataClient.operation(id);
      } catch (error) {
        if (error instanceof ServerConnection.ResponseError) {
          operation &&= { ...operation, state: 'failed', error: error.message, histogram: null };
        } else {
          failure = messageOf(error);
        }
      }
      if (isCurrent) {
        setLatest({ of: started, operation, failure });
        if (failure || operation?.state === 'running') {
          timer = window.setTimeout(() => void poll(), failure ? RETRY_MS : POLL_MS);
        } else if (wasRunning) {
          onEnd();
        }
      }
    }
    void poll();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [dataClient, started, onEnd]);
  return latest?.of === started ? latest : { operation: typeof started === 'string' ? null : started, failure: null };
}

/** An operation's progress, or how it ended. */
export function OperationProgress(props: {
  dataClient: DataClient;
  status: OperationStatus;
  /** The message to show if the operation was cancelled. */
  cancelled: string;
  /** Shown below the error if the operation failed. */
  children?: React.ReactNode;
}): React.ReactElement | null {
  const { operation, failure } = props.status;
  const action = useAction();
  if (!operation) {
    return null;
  }
  const { run, state } = operation;
  const step = `${operation.step}… ${run?.waiting_for ?? ''}`;
  const figures = run && (
    <span>
      {formatCount(run.files_done)} of {formatCount(run.files)} files · {formatCount(run.entries)} entries ·{' '}
      {formatSeconds(run.seconds)} · {formatBytes(run.bytes_from_cache)} from cache,{' '}
      {formatBytes(run.bytes_from_origin)} from origin
    </span>
  );
  return (
    <div className="hepdeck-Operation" data-state={state}>
      {state === 'running' && (
        <>
          <header>
            <span className="hepdeck-Spinner" />
            <span role="status">{step}</span>
            <ActionButton
              disabled={action.busy}
              onClick={() => action.run(() => props.dataClient.cancel(operation.id))}
            >
              Cancel
            </ActionButton>
          </header>
          <ShareBar role="progressbar" label={operation.step} share={run?.chunks ? run.chunks_done / run.chunks : 0} />
          {figures ?? <span>&nbsp;</span>}
        </>
      )}
      {state === 'done' && <span role="status">Done: {figures}</span>}
      {state === 'cancelled' && <Warning>{props.cancelled}</Warning>}
      {state === 'failed' && (
        <Failure>
          <p>{operation.error}</p>
          {operation.details && <pre tabIndex={0}>{operation.details}</pre>}
          {props.children}
        </Failure>
      )}
      <Warnings texts={operation.remarks} />
      {(failure ?? action.failure) && <Failure>{failure ?? action.failure}</Failure>}
    </div>
  );
}
