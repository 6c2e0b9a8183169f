/** The bars of the task timeline, and how the mouse and the keyboard select one. */

import type { BarKind, Period, Timeline } from '../../api/shapes';

export interface Bar extends Period {
  readonly worker: string;
  readonly lane: number;
  /** The seconds of each phase. The rest of the bar is reading and computing. */
  readonly opening: number;
  readonly compiling: number;
  readonly merging: number;
  readonly kind: BarKind;
  /** The number of tasks in the bar: more than one if they are too close together to draw apart. */
  readonly tasks: number;
  readonly serial: number;
}

/**
 * A point on the timeline. A selection is kept as one, because a bar is replaced when its task ends or its group
 * splits.
 */
export interface Position {
  readonly worker: string;
  readonly time: number;
}

export function barsOf(timeline: Timeline, period: Period): Bar[][] {
  return timeline.lanes.map(({ worker, bars }, lane) =>
    bars.map(([offset, seconds, opening, compiling, merging, kind, tasks, serial]) => {
      const start = period.start + offset;
      return { worker, lane, start, stop: start + seconds, opening, compiling, merging, kind, tasks, serial };
    }),
  );
}

/** Return the last timeline of a cluster that has ended, with the tasks that were running as cut off. */
export function cutOff(timeline: Timeline): Timeline {
  const lanes = timeline.lanes.map((lane) => ({
    ...lane,
    bars: lane.bars.map((bar) => (bar[5] === 'running' ? (bar.with(5, 'cancelled') as typeof bar) : bar)),
  }));
  return { ...timeline, lanes, running: 0, cancelled: timeline.cancelled + timeline.running };
}

export function positionOf({ worker, start, stop }: Bar): Position {
  return { worker, time: (start + stop) / 2 };
}

/** Return the bar of a lane that is nearest to a time, and at most `tolerance` seconds from it. */
export function nearestBar(lane: readonly Bar[] | undefined, time: number, tolerance = Infinity): Bar | undefined {
  const distance = (bar: Bar) => Math.max(bar.start - time, time - bar.stop);
  return lane?.filter((bar) => distance(bar) <= tolerance).sort((a, b) => distance(a) - distance(b))[0];
}

/** Return the bar that a key moves to: the same bar at an edge, or undefined if the key is not a navigation key. */
export function barAfterKey(lanes: readonly Bar[][], from: Bar | undefined, key: string): Bar | undefined {
  const filled = lanes.filter((lane) => lane.length);
  const row = filled.findIndex((lane) => lane[0]?.lane === from?.lane);
  const lane = filled[row] ?? [];
  const at = from ? lane.indexOf(from) : 0;
  const time = from ? positionOf(from).time : 0;
  const targets = new Map([
    ['ArrowLeft', lane[at - 1]],
    ['ArrowRight', lane[at + 1]],
    ['ArrowUp', nearestBar(filled[row - 1], time)],
    ['ArrowDown', nearestBar(filled[row + 1], time)],
    ['Home', lane[0]],
    ['End', lane.at(-1)],
  ]);
  if (!targets.has(key)) {
    return undefined;
  }
  return from ? (targets.get(key) ?? from) : filled[0]?.[0];
}
