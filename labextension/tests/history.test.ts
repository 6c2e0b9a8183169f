import { expect, test } from 'vitest';

import { current, KEPT_RUNS, KEPT_SECONDS, KEPT_TASKS, reconciled } from '../src/activity/history';
import { periodOf } from '../src/activity/period';
import { seriesOf } from '../src/activity/series';
import { historyOf, run, sample, task } from './records';

test('workers that sample out of step and unevenly add up to a level line', () => {
  const a = [10, 10.75, 12.25, 13, 14].map((time) => sample({ worker: 'a', time, cpu: 1 }));
  const b = [10.5, 11.5, 12.5, 13.5].map((time) => sample({ worker: 'b', time, cpu: 0.5 }));
  const history = historyOf({ samples: [...a, ...b] });
  // The second from 13 is left out: b has reported only half of it.
  expect(seriesOf(history, { start: 11, stop: 20 }, ['cpu'])).toEqual({
    times: [10.5, 11.5, 12.5],
    values: [[1.5, 1.5, 1.5]],
  });
});

test('a silence is a gap, not a zero', () => {
  const history = historyOf({ samples: [sample({ time: 2, cpu: 1 }), sample({ time: 9, cpu: 1 })] });
  const gap = Array<null>(6).fill(null);
  expect(seriesOf(history, { start: 2, stop: 9 }, ['cpu']).values).toEqual([[1, ...gap, 1]]);
});

test('a worker that has left no longer counts', () => {
  const history = historyOf(
    { samples: [sample({ worker: 'a', time: 1, memory: 5 }), sample({ worker: 'b', time: 1, memory: 7 })] },
    { samples: [sample({ worker: 'a', time: 10, memory: 6 })] },
  );
  expect(current(history, 'memory')).toBe(6);
});

test("a run's later record replaces its earlier one", () => {
  const history = historyOf(
    { runs: [run({ id: 'first', state: 'running' }), run({ id: 'second', started: 1 })] },
    { runs: [run({ id: 'first', state: 'failed' })] },
  );
  expect(history.runs.map(({ id, state }) => `${id} ${state}`)).toEqual(['first failed', 'second done']);
});

test('a run fails with its cluster, but not with a cluster that is only slow to answer', () => {
  const history = historyOf({ runs: [run({ state: 'running' })], samples: [sample({ memory: 5 })] });
  expect(reconciled(history, { state: 'unreachable', connected: 0 }).runs[0]?.state).toBe('running');
  expect(reconciled(history, undefined).runs[0]?.state).toBe('cancelled');
  expect(current(reconciled(history, { state: 'running', connected: 0 }), 'memory')).toBe(0);
});

test('the oldest records are forgotten', () => {
  const times = Array.from({ length: 2 * KEPT_TASKS }, (_, time) => time);
  const history = historyOf({
    samples: times.map((time) => sample({ time, worker: `worker-${time}` })),
    tasks: times.map((started) => task({ started })),
    runs: times.map((started) => run({ started, id: String(started) })),
  });
  expect(history.totals.size).toBeLessThanOrEqual(KEPT_SECONDS);
  expect(history.workers.size).toBeLessThan(10);
  expect([history.tasks.length, history.runs.length]).toEqual([KEPT_TASKS, KEPT_RUNS]);
  expect(history.tasks.at(-1)?.started).toBe(times.at(-1));
});

test('the period of recent runs leaves out a much older one, and stands still after the last', () => {
  const runs = [1000, 2000, 2100].map((started) => run({ id: String(started), started, seconds: 30 }));
  const history = historyOf({ runs, samples: [sample({ time: 2500 })] });
  expect(periodOf(history, 'recent')).toEqual({ start: 1997, stop: 2133 });
  expect(periodOf(history, 'latest')).toEqual({ start: 2097, stop: 2133 });
  expect(periodOf(history, 'minutes')).toEqual({ start: 2200, stop: 2500 });
});
