/** Tasks as bars, in one lane for each worker. */

import type { TaskRecord, WorkerSample } from '../api/shapes';
import type { History } from './history';
import type { Period } from './period';

/** `cache` and `origin` say where most of a chunk's bytes came from; `other` is a merge, or read nothing remote. */
export type Look = 'cache' | 'origin' | 'other' | 'running' | 'failed';

export interface Bar extends Period {
  readonly lane: number;
  readonly look: Look;
  /** The record of a finished task, or what the worker says that it is doing. */
  readonly task: TaskRecord | string;
}

export interface Timeline {
  readonly lanes: readonly string[];
  readonly bars: readonly Bar[];
}

export function timelineOf(history: History, period: Period): Timeline {
  const finished = history.tasks.map((task) => ({
    worker: task.worker,
    start: task.started,
    stop: task.started + task.seconds,
    look: lookOf(task),
    task,
  }));
  const running = runningTasks(history).map((sample) => ({
    worker: sample.worker,
    start: sample.task_started ?? sample.time,
    stop: history.now,
    look: 'running' as const,
    task: sample.task ?? '',
  }));
  const shown = [...finished, ...running].filter((bar) => bar.stop >= period.start && bar.start <= period.stop);
  const lanes = [...new Set([...history.workers.keys(), ...shown.map((bar) => bar.worker)])].sort(
    new Intl.Collator('en', { numeric: true }).compare,
  );
  const laneOf = new Map(lanes.map((worker, lane) => [worker, lane]));
  return { lanes, bars: shown.map(({ worker, ...bar }) => ({ ...bar, lane: laneOf.get(worker) ?? 0 })) };
}

function lookOf(task: TaskRecord): Look {
  if (task.error !== null) {
    return 'failed';
  }
  if (task.bytes_from_cache + task.bytes_from_origin === 0) {
    return 'other';
  }
  return task.bytes_from_cache > task.bytes_from_origin ? 'cache' : 'origin';
}

/** A sample can be a second old, so its task may have ended: then a record reaches past the task's start. */
function runningTasks(history: History): WorkerSample[] {
  if (!history.runs.some((run) => run.state === 'running')) {
    return [];
  }
  const lastMiddle = new Map(history.tasks.map((task) => [task.worker, task.started + task.seconds / 2]));
  return [...history.workers.values()].filter(
    (sample) => sample.task_started !== null && sample.task_started > (lastMiddle.get(sample.worker) ?? 0),
  );
}
