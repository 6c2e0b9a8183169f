/** What the page remembers of a cluster. Every part has a limit, however long the page stays open. */

import type { Activity, ClusterStatus, RunRecord, TaskRecord, WorkerSample } from '../api/shapes';

export const KEPT_SECONDS = 3600;
export const KEPT_TASKS = 20_000;
export const KEPT_RUNS = 50;

/** A worker that has sent no sample for this long counts as gone. */
const SILENT_SECONDS = 5;

const MEASURES = ['cpu', 'cache_rate', 'origin_rate', 'network_rate'] as const;

export type Measure = (typeof MEASURES)[number];

/** Sums over all workers. */
export type Totals = Readonly<Record<Measure, number>>;

const ZERO: Totals = { cpu: 0, cache_rate: 0, origin_rate: 0, network_rate: 0 };

export interface History {
  /** The latest time that the cluster has spoken of. The browser's clock may differ, and is never used. */
  readonly now: number;
  /** By the whole second in which they begin. */
  readonly totals: ReadonlyMap<number, Totals>;
  /** The last sample of each worker that is still there. */
  readonly workers: ReadonlyMap<string, WorkerSample>;
  readonly tasks: readonly TaskRecord[];
  /** Oldest first. */
  readonly runs: readonly RunRecord[];
}

export const EMPTY_HISTORY: History = { now: 0, totals: new Map(), workers: new Map(), tasks: [], runs: [] };

export function extend(history: History, activity: Activity): History {
  const totals = new Map(history.totals);
  const workers = new Map(history.workers);
  let now = history.now;
  for (const sample of activity.samples) {
    const previous = workers.get(sample.worker)?.time ?? -Infinity;
    spread(totals, sample, sample.time - previous <= SILENT_SECONDS ? previous : sample.time - 1);
    workers.set(sample.worker, sample);
    now = Math.max(now, sample.time);
  }
  for (const record of [...activity.tasks, ...activity.runs]) {
    now = Math.max(now, record.started + record.seconds);
  }
  const runs = new Map([...history.runs, ...activity.runs].map((run) => [run.id, run]));
  return {
    now,
    totals: new Map([...totals].filter(([second]) => second > now - KEPT_SECONDS)),
    workers: new Map([...workers].filter(([, sample]) => sample.time > now - SILENT_SECONDS)),
    tasks: activity.tasks.length ? history.tasks.concat(activity.tasks).slice(-KEPT_TASKS) : history.tasks,
    runs: [...runs.values()].sort((a, b) => a.started - b.started).slice(-KEPT_RUNS),
  };
}

/**
 * Share a sample among the seconds that it covers. Workers do not sample in step or on the dot, so
 * rounding their times would put two samples in one second and none in the next.
 */
function spread(totals: Map<number, Totals>, sample: WorkerSample, since: number): void {
  for (let second = Math.floor(since); second < sample.time; second++) {
    const share = Math.min(second + 1, sample.time) - Math.max(second, since);
    const sum = { ...(totals.get(second) ?? ZERO) };
    for (const measure of MEASURES) {
      sum[measure] += share * sample[measure];
    }
    totals.set(second, sum);
  }
}

/**
 * The history in the light of the cluster's status, or of its absence. Workers that have all left send no
 * sample to say so, and a cluster that has ended sends no last record of its runs.
 */
export function reconciled(history: History, status: Pick<ClusterStatus, 'state' | 'connected'> | undefined): History {
  const ended = !status || status.state === 'ended';
  const cutOff = { state: 'cancelled', error: 'The cluster ended before the run did.' } as const;
  return {
    ...history,
    workers: status?.connected ? history.workers : new Map(),
    runs: history.runs.map((run) => (ended && run.state === 'running' ? { ...run, ...cutOff } : run)),
  };
}

/** The sum of the workers' last samples. */
export function current(history: History, measure: Measure | 'memory'): number {
  return [...history.workers.values()].reduce((sum, sample) => sum + sample[measure], 0);
}
