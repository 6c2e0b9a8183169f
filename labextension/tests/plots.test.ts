import { expect, test } from 'vitest';

import type { Stack } from '../src/lab/api/shapes';
import { formatAmount, formatMean } from '../src/lab/dataset/numbers';
import { mainPanel, ratioPanel } from '../src/lab/dataset/stack-panels';

test('a mean is not rounded out of its range', () => {
  expect(formatMean(0.36, 0, 1)).toBe('0.36');
  expect(formatMean(1_234_567.25, 1_234_567, 1_234_568)).toBe('1,234,567.25');
  expect(formatMean(0.9999991, 0, 1)).toBe('0.999999');
  expect(formatMean(1.0000012, 1.000001, 1.000002)).toBe('1.0000012');
});

test('an amount keeps its whole digits, and a small one is not shown as 0', () => {
  expect([1_234_567.8, 0.012345678, 2.5e-9].map((each) => formatAmount(each))).toEqual([
    '1,234,568',
    '0.012346',
    '2.5E-9',
  ]);
});

const contents = (...bins: number[]) => ({ values: [9, ...bins, 9], variances: [], variations: {} });

const STACK: Stack = {
  edges: [0, 1, 2, 4],
  luminosity: 1,
  layers: [
    { name: 'a', ...contents(4, 1, 1) },
    { name: 'b', ...contents(-2, -1, 1) },
  ],
  total: contents(2, 0, 2),
  down: contents(1, 0, 0).values,
  up: contents(2, 0, 0).values,
  data: contents(4, 1, 100),
  normalisations: [],
  remarks: [],
};

test('a negative bin hangs below zero, and the line is the total', () => {
  const { layers, line, low } = mainPanel(STACK, false);
  expect(layers[1]?.y).toEqual([0, 0, 0, 0, 1, 1, 2, 2, -1, -1, -2, -2]);
  expect(line).toEqual({ x: [0, 1, 1, 2, 2, 4], y: [2, 2, 0, 0, 2, 2] });
  expect(low).toBeLessThan(-2);
  expect(Math.min(...mainPanel(STACK, true).layers.flatMap(({ y }) => y))).toBeGreaterThan(0);
});

test('a ratio has no point where nothing is expected, and marks one that is off its scale', () => {
  const { points, beyond, band } = ratioPanel(STACK);
  expect(points).toEqual({ x: [0.5, 3], y: [2, 50], errors: [1, 5] });
  expect(beyond.x).toEqual([3]);
  expect([band.y[0], band.y[band.y.length - 1]]).toEqual([0.5, 2]);
});
