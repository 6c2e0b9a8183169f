/** The bars of a timeline, and the way from one to another by mouse or keyboard. */

import type { Look, Period, Timeline } from './shapes';

export interface Bar extends Period {
  readonly worker: string;
  readonly lane: number;
  /** Seconds. What is left of the bar is reading and computing. */
  readonly opening: number;
  readonly compiling: number;
  readonly merging: number;
  readonly look: Look;
  /** More than one if they are too close together to draw apart. */
  readonly tasks: number;
  readonly serial: number;
}

/** A place, not a bar, so that it outlasts a task's ending and a group's coming apart. */
export interface Spot {
  readonly worker: string;
  readonly time: number;
}

export function barsOf(timeline: Timeline, period: Period): Bar[][] {
  return timeline.lanes.map(({ worker, bars }, lane) =>
    bars.map(([offset, seconds, opening, compiling, merging, look, tasks, serial]) => {
      const start = period.start + offset;
      return { worker, lane, start, stop: start + seconds, opening, compiling, merging, look, tasks, serial };
    }),
  );
}

export function spotOf({ worker, start, stop }: Bar): Spot {
  return { worker, time: (start + stop) / 2 };
}

/** The bar of a lane that is nearest to a time, and at most `reach` seconds from it. */
export function nearest(lane: readonly Bar[] | undefined, time: number, reach = Infinity): Bar | undefined {
  const distance = (bar: Bar) => Math.max(bar.start - time, time - bar.stop);
  return lane?.filter((bar) => distance(bar) <= reach).sort((a, b) => distance(a) - distance(b))[0];
}

/** Where a key leads. It stays at an edge, and gives undefined for a key that is not for moving. */
export function moved(lanes: readonly Bar[][], from: Bar | undefined, key: string): Bar | undefined {
  const filled = lanes.filter((lane) => lane.length);
  const row = filled.findIndex((lane) => lane[0]?.lane === from?.lane);
  const lane = filled[row] ?? [];
  const at = from ? lane.indexOf(from) : 0;
  const time = from ? spotOf(from).time : 0;
  const targets = new Map([
    ['ArrowLeft', lane[at - 1]],
    ['ArrowRight', lane[at + 1]],
    ['ArrowUp', nearest(filled[row - 1], time)],
    ['ArrowDown', nearest(filled[row + 1], time)],
    ['Home', lane[0]],
    ['End', lane.at(-1)],
  ]);
  if (!targets.has(key)) {
    return undefined;
  }
  return from ? (targets.get(key) ?? from) : filled[0]?.[0];
}
