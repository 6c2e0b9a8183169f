import * as React from 'react';

/** Return the last `value` that was not null, so that a view does not flicker while it loads the next. */
export function useLastValue<T>(value: T | null): T | null {
  const [last, setLast] = React.useState(value);
  if (value !== null && value !== last) {
    setLast(value);
  }
  return value ?? last;
}
