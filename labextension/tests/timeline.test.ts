import { expect, test } from 'vitest';

import { timelineOf } from '../src/activity/timeline';
import { historyOf, run, sample, task } from './records';

const PERIOD = { start: 0, stop: 100 };

test('a bar says where most bytes came from, unless its task failed', () => {
  const tasks = [
    task({ bytes_from_cache: 9, bytes_from_origin: 1 }),
    task({ bytes_from_cache: 1, bytes_from_origin: 9 }),
    task({ kind: 'merge' }),
    task({ bytes_from_cache: 9, error: 'no such column' }),
    task({ started: 200 }),
  ];
  const { bars } = timelineOf(historyOf({ tasks }), PERIOD);
  expect(bars.map((bar) => bar.look)).toEqual(['cache', 'origin', 'other', 'failed']);
});

test('lanes are in the order of their numbers, idle workers included', () => {
  const history = historyOf({ tasks: [task({ worker: 'w-10' })], samples: [sample({ worker: 'w-9' })] });
  expect(timelineOf(history, PERIOD)).toMatchObject({ lanes: ['w-9', 'w-10'], bars: [{ lane: 1 }] });
});

test("a running task gives way to its record, even before the worker's next sample", () => {
  const busy = { runs: [run({ state: 'running' })], samples: [sample({ time: 8, task: 't', task_started: 5 })] };
  const earlier = { tasks: [task({ started: 1, seconds: 4 })] };
  expect(timelineOf(historyOf(earlier, busy), PERIOD).bars[1]).toMatchObject({ look: 'running', start: 5, stop: 8 });

  const ended = { tasks: [task({ started: 5, seconds: 3.5 })] };
  expect(timelineOf(historyOf(earlier, busy, ended), PERIOD).bars.map((bar) => bar.look)).toEqual(['other', 'other']);
});
