/** Live cuts in the dataset view. */

import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { ActionFailure, Loading, Retry } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';
import { useFetched } from '../../shared/hooks/fetched';
import type { Client } from '../api/client';
import type { BackgroundOperation } from '../api/shapes';
import { ServerChannel } from './server-channel';
import { CutSession, type Progress } from './session';
import type { ExplorationRequest } from './shapes';
import { CutsView } from './view';

/** Return the request for live cuts on the finished plot that `plot` has asked for. Throws if there can be none. */
export function explorationOf(
  plot: ExplorationRequest['plot'],
  { histogram, stack }: BackgroundOperation,
): ExplorationRequest {
  if (histogram) {
    return { plot, bins: { bins: histogram.bins, low: histogram.low, high: histogram.high } };
  }
  if (!stack) {
    throw new Error('Live cuts take a plot of one dimension.');
  }
  const { edges, normalisations } = stack;
  if (normalisations.some(({ skipped }) => skipped.length)) {
    throw new Error('Live cuts skip no files. Take the skipped ones out of their samples, and press Plot.');
  }
  const bins = { bins: edges.length - 1, low: edges[0] ?? 0, high: edges.at(-1) ?? 0 };
  return { plot, bins, factors: normalisations.map(({ factor }) => factor) };
}

export function DatasetCuts(props: {
  client: Client;
  request: ExplorationRequest;
  isStopped: boolean;
  onCopy: (code: string) => Promise<void>;
  onClose: () => void;
}): React.ReactElement {
  const { client, request } = props;
  const [progress, setProgress] = React.useState<Progress | null>(null);
  const action = useAction();
  const open = React.useCallback(async () => {
    const channel = new ServerChannel(client, request);
    return new CutSession(await channel.open(setProgress), channel.ask);
  }, [client, request]);
  const { value: session, failure, reload } = useFetched(open);
  React.useEffect(() => () => session?.close(), [session]);
  // The button that had the focus is gone.
  const section = React.useRef<HTMLElement>(null);
  React.useEffect(() => section.current?.querySelector('button')?.focus(), []);

  function close(): void {
    const view = section.current?.parentElement;
    props.onClose();
    requestAnimationFrame(() => view?.querySelector<HTMLElement>('.hepdeck-Histogram [type=submit]')?.focus());
  }

  return (
    <section ref={section} aria-label="Live cuts of the plot" className="hepdeck-DatasetCuts">
      <div className="hepdeck-Row">
        <ActionButton onClick={close}>Back to the form</ActionButton>
        {!session && !failure && progress?.cancel && (
          <ActionButton onClick={() => action.run(() => progress.cancel?.())}>Cancel</ActionButton>
        )}
      </div>
      <ActionFailure action={action} />
      {failure && <Retry failure={failure} onRetry={reload} />}
      {!session && !failure && <Loading>{progress?.text ?? 'Starting ROOT, and compiling.'}</Loading>}
      {session && (
        <CutsView
          session={session}
          isStopped={props.isStopped}
          howToRestart="Start it in the hepdeck sidebar, and these cuts will move again."
          onCopy={props.onCopy}
        />
      )}
    </section>
  );
}
