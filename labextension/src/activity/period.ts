/** The stretch of time that the charts show. */

import { KEPT_SECONDS, type History } from './history';

export interface Period {
  readonly start: number;
  readonly stop: number;
}

export const SPANS = {
  recent: 'Recent runs',
  latest: 'Latest run',
  minutes: 'Last 5 minutes',
  hour: 'Last hour',
} as const;

export type Span = keyof typeof SPANS;

/** How many runs the monitor sets side by side. */
export const COMPARED_RUNS = 4;

/** A run that ended longer than this before the latest began would squeeze it into a corner. */
const RECENT_SECONDS = 300;
const MARGIN_SECONDS = 3;
const SHORTEST_SECONDS = 20;
const IDLE_SECONDS = 60;

/** Spans of runs stand still once the last has ended, so that its picture is there when the user looks back. */
export function periodOf(history: History, span: Span): Period {
  const last = (seconds: number) => ({ start: history.now - seconds, stop: history.now });
  if (span === 'minutes' || span === 'hour') {
    return last(span === 'hour' ? KEPT_SECONDS : 300);
  }
  const latest = history.runs.at(-1);
  const runs = history.runs
    .slice(span === 'latest' ? -1 : -COMPARED_RUNS)
    .map((run) => ({ start: run.started, stop: run.state === 'running' ? history.now : run.started + run.seconds }))
    .filter(({ stop }) => stop >= Math.max((latest?.started ?? 0) - RECENT_SECONDS, history.now - KEPT_SECONDS));
  if (!runs.length) {
    return last(IDLE_SECONDS);
  }
  const start = Math.min(...runs.map((run) => run.start)) - MARGIN_SECONDS;
  const stop = Math.min(Math.max(...runs.map((run) => run.stop)) + MARGIN_SECONDS, history.now);
  return { start, stop: Math.max(stop, start + SHORTEST_SECONDS) };
}
