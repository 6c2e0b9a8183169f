/** Views of what the facility knows, which keep themselves current. */

import * as React from 'react';

import { Retry } from '../../caches/controls';
import { useLast } from '../../caches/steady';
import { useFetched, type Fetched } from '../../components/fetched';
import { Loading } from '../../components/notices';

/** As useFetched, but it asks again `seconds` after each answer while the page is in sight, and keeps the last value. */
export function usePolled<T>(fetch: () => Promise<T>, seconds = 3): Fetched<T> {
  const [answers, answered] = React.useReducer((count: number) => count + 1, 0);
  const { value, failure, reload } = useFetched(React.useCallback(() => fetch().finally(answered), [fetch]));
  React.useEffect(() => {
    if (!answers) {
      return;
    }
    const timer = setInterval(() => {
      if (!document.hidden) {
        clearInterval(timer);
        reload();
      }
    }, 1000 * seconds);
    return () => clearInterval(timer);
  }, [answers, reload, seconds]);
  return { value: useLast(value), failure, reload };
}

/** What came last stays in sight below a failure. */
export function Loaded<T>(props: {
  from: Fetched<T>;
  /** Such as "the clusters". */
  what: string;
  children: (value: T) => React.ReactNode;
}): React.ReactElement {
  const { value, failure, reload } = props.from;
  return (
    <>
      {failure && <Retry failure={value ? `${failure}\nWhat follows may be out of date.` : failure} onRetry={reload} />}
      {value ? props.children(value) : !failure && <Loading>Loading {props.what}…</Loading>}
    </>
  );
}
