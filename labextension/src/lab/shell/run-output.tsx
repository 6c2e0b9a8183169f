import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { ActionFailure } from '../../shared/components/notices';
import { messageOf } from '../../shared/errors';
import { useAction } from '../../shared/hooks/action';
import type { Connection } from '../tokens';

/** What the kernel says of a run in progress. */
export type RunReport = {
  readonly cluster: string;
  readonly run: string;
  /** The ID of the cell that started the run. */
  readonly cell: string | null;
  readonly time: number;
  readonly text: string;
  readonly share: number;
};

// The kernel reports twice a second. After a longer silence the server is asked instead.
const SILENCE_SECONDS = 2;
const POLL_SECONDS = 1;
const RETRY_SECONDS = 10;

interface Progress {
  readonly text: string;
  /** null if the run is not known to be in progress. */
  readonly share: number | null;
}

/** A run under its cell. `onEnd` gets the run's summary if the kernel's own does not reach the page. */
export function RunOutput(props: {
  report: RunReport;
  connection: Connection;
  onEnd: (summary: string) => void;
}): React.ReactElement {
  const { report, connection, onEnd } = props;
  const { client, live } = connection;
  const [polled, setPolled] = React.useState<(Progress & { after: RunReport }) | null>(null);
  const action = useAction();

  React.useEffect(() => {
    let isCurrent = true;
    let timer: number;
    const pollIn = (seconds: number) => (timer = window.setTimeout(() => void poll(), 1000 * seconds));
    async function poll(): Promise<void> {
      const answer = await client.runProgress(report.cluster, report.run).catch((error: unknown) => ({ error }));
      if (!isCurrent) {
        return;
      }
      if ('error' in answer) {
        const isUnknown = answer.error instanceof ServerConnection.ResponseError;
        const why = isUnknown ? 'There is no news of this run.' : messageOf(answer.error);
        setPolled({ after: report, text: `${why} It was last at: ${report.text}`, share: null });
        pollIn(RETRY_SECONDS);
      } else if (answer.running) {
        setPolled({ after: report, ...answer });
        pollIn(POLL_SECONDS);
      } else {
        onEnd(answer.text);
      }
    }
    // A report from a saved notebook is checked at once.
    pollIn(live.now() - report.time > RETRY_SECONDS ? 0 : SILENCE_SECONDS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [client, live, report, onEnd]);

  const { text, share }: Progress = polled?.after === report ? polled : report;
  return (
    <div className="hepdeck-Output hepdeck-run">
      {share !== null && <progress aria-label="Chunks done" value={share} />}
      <span>{text}</span>
      {share !== null && (
        <ActionButton
          title="Cancel this run"
          disabled={action.busy}
          onClick={() => action.run(() => client.cancel(report.cluster, report.run))}
        >
          Cancel
        </ActionButton>
      )}
      <ActionFailure action={action} />
    </div>
  );
}
