/** Records with plain defaults, so that a test spells out only what it is about. */

import { EMPTY_HISTORY, extend, type History } from '../src/activity/history';
import type { Activity, RunRecord, TaskRecord, WorkerSample } from '../src/api/shapes';

const IO = { bytes_from_cache: 0, bytes_from_origin: 0, bytes_checked: 0, cache_faults: 0, hit_rate: 0, error: null };

export function sample(fields: Partial<WorkerSample>): WorkerSample {
  const rates = { cache_rate: 0, origin_rate: 0, network_rate: 0 };
  const place = { worker: 'a', address: null, cache: null };
  return { ...place, time: 0, ready: true, cpu: 0, memory: 0, task: null, task_started: null, ...rates, ...fields };
}

export function task(fields: Partial<TaskRecord>): TaskRecord {
  const chunk = { url: null, start: 0, stop: 0, entries: 0, parts: 1, file_id: null };
  const times = { started: 0, seconds: 1, cpu_seconds: 0, compile_seconds: 0 };
  const notes = { label: null, cache: null, fault: null };
  return { run: 'r', id: 't', kind: 'chunk', worker: 'a', ...times, ...chunk, ...notes, ...IO, ...fields };
}

export function run(fields: Partial<RunRecord>): RunRecord {
  const counts = { entries: 0, files: 0, chunks: 0, chunks_done: 0, retries: 0, skipped: [], advice: null };
  return { id: 'r', cluster: 'c', state: 'done', started: 0, seconds: 0, ...counts, ...IO, ...fields };
}

export function historyOf(...news: Partial<Activity>[]): History {
  const nothing = { cursor: 0, samples: [], tasks: [], runs: [] };
  return news.reduce<History>((history, activity) => extend(history, { ...nothing, ...activity }), EMPTY_HISTORY);
}
