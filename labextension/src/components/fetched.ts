import * as React from 'react';

import type { Feed } from '../api/live';
import { messageOf } from './action';

export interface Fetched<T> extends Feed<T> {
  readonly reload: () => void;
}

/** What `fetch` gives. It is called again when it changes or on `reload`; an answer that comes too late is dropped. */
export function useFetched<T>(fetch: () => Promise<T>): Fetched<T> {
  const [attempt, reload] = React.useReducer((count: number) => count + 1, 0);
  const [answer, setAnswer] = React.useState<(Feed<T> & { from: typeof fetch }) | null>(null);
  React.useEffect(() => {
    let wanted = true;
    fetch().then(
      (value) => wanted && setAnswer({ from: fetch, value, failure: null }),
      (error: unknown) => wanted && setAnswer({ from: fetch, value: null, failure: messageOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, [fetch, attempt]);
  const { value = null, failure = null } = answer?.from === fetch ? answer : {};
  return { value, failure, reload };
}
