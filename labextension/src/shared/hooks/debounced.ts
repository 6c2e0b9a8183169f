import * as React from 'react';

/** Return `value` once it has stayed the same for `milliseconds`, and the previous value until then. */
export function useDebounced<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = React.useState(value);
  React.useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
