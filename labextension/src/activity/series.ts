import type { History, Measure } from './history';
import type { Period } from './period';

export interface Series {
  /** The middle of each second. */
  readonly times: number[];
  /** One list for each measure, with null where no worker was heard. */
  readonly values: (number | null)[][];
}

/** The totals of each second in a period, up to the last second that every worker has reported in full. */
export function seriesOf(history: History, period: Period, measures: readonly Measure[]): Series {
  const reported = Math.min(history.now, ...[...history.workers.values()].map((sample) => sample.time));
  const seconds: number[] = [];
  for (let second = Math.floor(period.start) - 1; second <= Math.min(period.stop, reported - 1); second++) {
    seconds.push(second);
  }
  return {
    times: seconds.map((second) => second + 0.5),
    values: measures.map((measure) => seconds.map((second) => history.totals.get(second)?.[measure] ?? null)),
  };
}
