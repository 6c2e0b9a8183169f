import { expect, test } from 'vitest';

import type { ClusterStatus, Run } from '../src/lab/api/shapes';
import { NotificationTracker } from '../src/lab/shell/notification-tracker';

function run(id: string, fields: Partial<Run> = {}): Run {
  return { id, cluster: 'c', state: 'done', seconds: 40, files_skipped: 0, error: null, ...fields } as Run;
}

function cluster(state: string, ...jobs: string[]): ClusterStatus[] {
  return [{ name: 'c', state, jobs: jobs.map((state) => ({ state, reason: 'Over quota' })) } as ClusterStatus];
}

test('a long run gives one notification, unless it ended before the page opened or was cancelled by hand', () => {
  const tracker = new NotificationTracker();
  expect(tracker.newEndedRuns([run('old')], 30)).toEqual([]);
  const ended = [
    run('long'),
    run('short', { seconds: 29 }),
    run('cancelled', { state: 'cancelled' }),
    run('partial', { files_skipped: 2 }),
    run('lost', { state: 'cancelled', error: 'Its kernel ended.' }),
    run('old'),
  ];
  expect(tracker.newEndedRuns(ended, 30)).toEqual([
    { text: 'The run on c finished in 40.0 s.', good: true },
    { text: 'The run on c finished in 40.0 s, leaving out 2 files.', good: false },
    { text: 'The run on c was cut off after 40.0 s. Its kernel ended.', good: false },
  ]);
  expect(tracker.newEndedRuns(ended, 30)).toEqual([]);
});

test('held jobs give one notification, until none is held', () => {
  const tracker = new NotificationTracker();
  const lists = [
    cluster('running', 'queued'),
    cluster('running', 'held'),
    cluster('unreachable'),
    cluster('running', 'held', 'held'),
    cluster('running', 'running'),
    cluster('running', 'held'),
  ];
  const expected = ['A job of c is held: Over quota'];
  expect(lists.map((list) => tracker.newHolds(list))).toEqual([[], expected, [], [], [], expected]);
});

test('a stop by an admin gives one notification, and no other end gives any', () => {
  const tracker = new NotificationTracker();
  const ended = { name: 'c', state: 'ended', started: 1, message: 'ada stopped it: Idle' } as ClusterStatus;
  const stopped = { ...ended, stopped_by: 'ada' };
  const lists = [[ended], [stopped], [stopped], [{ ...stopped, started: 2 }]];
  const expected = ['c has ended. ada stopped it: Idle'];
  expect(lists.map((list) => tracker.newStops(list))).toEqual([[], expected, [], expected]);
});
