import { expect, test } from 'vitest';

import { aligned } from '../src/lab/monitor/history/curves';

test('histograms with equal bins have a ratio, except where the earlier is empty', () => {
  const edges = [0, 1, 2, 3];
  const { ratio } = aligned([
    { edges, contents: [2, 0, 4] },
    { edges, contents: [1, 5, 0] },
  ]);
  expect(ratio).toEqual([0.5, null, 0, null]);
});

test('histograms with other bins keep their own contents and ranges, and have no ratio', () => {
  const curves = [
    { edges: [0, 2, 4], contents: [7, 8] },
    { edges: [1, 2, 3], contents: [5, 6] },
  ];
  expect(aligned(curves)).toEqual({
    edges: [0, 1, 2, 3, 4],
    values: [
      [7, 7, 8, 8, null],
      [null, 5, 6, null, null],
    ],
    ratio: null,
  });
});
