import * as React from 'react';

import type { Pointer } from './plot';

/** Where the mouse is over a chart. uPlot reports it again after each drawing, which must not cause another. */
export function usePointer(): [Pointer | null, (pointer: Pointer | null) => void] {
  const [pointer, setPointer] = React.useState<Pointer | null>(null);
  const point = React.useCallback((next: Pointer | null) => {
    setPointer((last) => (last?.time === next?.time && last?.value === next?.value ? last : next));
  }, []);
  return [pointer, point];
}
