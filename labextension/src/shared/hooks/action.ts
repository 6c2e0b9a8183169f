import * as React from 'react';

import { messageOf } from '../errors';

export interface Action {
  readonly busy: boolean;
  /** Why the last attempt failed. */
  readonly failure: string | null;
  readonly run: (work: () => Promise<void> | void) => void;
  /** Forget the failure, once it no longer applies. */
  readonly dismiss: () => void;
}

/** Track the work that a button starts: whether it is running, and why it failed. */
export function useAction(): Action {
  const [busy, setBusy] = React.useState(false);
  const [failure, setFailure] = React.useState<string | null>(null);
  const run = React.useCallback((work: () => Promise<void> | void) => {
    setBusy(true);
    setFailure(null);
    Promise.resolve()
      .then(work)
      .catch((error: unknown) => setFailure(messageOf(error)))
      .finally(() => setBusy(false));
  }, []);
  const dismiss = React.useCallback(() => setFailure(null), []);
  return { busy, failure, run, dismiss };
}
