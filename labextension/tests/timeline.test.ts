import { expect, test } from 'vitest';

import type { Timeline } from '../src/lab/api/shapes';
import { barAfterKey, barsOf, nearestBar } from '../src/lab/monitor/tasks/timeline';

function lane(worker: string, ...bars: [start: number, seconds: number, serial: number][]): Timeline['lanes'][number] {
  return {
    worker,
    doing: null,
    bars: bars.map(([start, seconds, serial]) => [start, seconds, 0, 0, 0, 'other', 1, serial]),
  };
}

const LANES = barsOf(
  {
    lanes: [lane('a', [0, 4, 0], [4, 4, 1], [9, 0, 2]), lane('idle'), lane('b', [1, 1, 3], [5, 2, 4])],
    ...{ first: 0, size: 3, total: 3, done: 5, running: 0, cancelled: 0, failed: 0, last_failed: null },
  },
  { start: 100, stop: 110 },
);

test('a time finds the bar that holds it, or one that is too thin to hit', () => {
  expect([103.9, 104.1, 108.9, 110].map((time) => nearestBar(LANES[0], time, 0.5)?.serial)).toEqual([
    0,
    1,
    2,
    undefined,
  ]);
});

test('keys move along a lane, pass over an idle worker, and stop at the edges', () => {
  let bar = barAfterKey(LANES, undefined, 'ArrowDown');
  const keys = ['ArrowLeft', 'ArrowRight', 'ArrowDown', 'ArrowDown', 'Home', 'ArrowUp', 'End', 'Tab'];
  expect(keys.map((key) => (bar = barAfterKey(LANES, bar, key))?.serial)).toEqual([0, 1, 4, 4, 3, 0, 2, undefined]);
});
