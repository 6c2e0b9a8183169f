import * as React from 'react';

import { messageOf } from '../errors';

/** The last value that arrived, if any did, and the reason why no newer one does. */
export interface Loadable<T> {
  readonly value: T | null;
  readonly failure: string | null;
}

export interface Fetched<T> extends Loadable<T> {
  readonly reload: () => void;
}

/** Return the result of `fetch`, which is called again when it changes or on `reload`. Outdated answers are dropped. */
export function useFetched<T>(fetch: () => Promise<T>): Fetched<T> {
  const [attempt, reload] = React.useReducer((count: number) => count + 1, 0);
  const [answer, setAnswer] = React.useState<(Loadable<T> & { from: typeof fetch }) | null>(null);
  React.useEffect(() => {
    let isCurrent = true;
    fetch().then(
      (value) => isCurrent && setAnswer({ from: fetch, value, failure: null }),
      (error: unknown) => isCurrent && setAnswer({ from: fetch, value: null, failure: messageOf(error) }),
    );
    return () => {
      isCurrent = false;
    };
  }, [fetch, attempt]);
  const { value = null, failure = null } = answer?.from === fetch ? answer : {};
  return { value, failure, reload };
}
