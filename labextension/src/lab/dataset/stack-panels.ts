/** The shapes in a stack's two panels, in the coordinates of their axes. */

import type { Stack } from '../api/shapes';

// M. Petroff's ten colours, which readers with colour blindness can tell apart. Exported pictures have the same.
const COLOURS = '#3f90da #ffa90e #bd1f01 #94a4a2 #832db6 #a96b59 #e76300 #b9ac70 #717581 #92dadd'.split(' ');
const LARGEST_RATIO = 3;

type Points = { x: number[]; y: number[] };

export type Panel = {
  isRatio: boolean;
  logarithmic: boolean;
  left: number;
  right: number;
  low: number;
  high: number;
  /** Each layer's outline. */
  layers: (Points & { colour: string })[];
  band: Points;
  line: Points;
  points: Points & { errors: number[] };
  /** Marks for the points that are above the panel. */
  beyond: Points;
};

export function layerColour(index: number): string {
  return COLOURS[index % COLOURS.length] ?? '';
}

export function mainPanel(stack: Stack, wantsLog: boolean): Panel {
  const bins = binsOf(stack);
  const sides = bins.map(() => ({ above: 0, below: 0 }));
  // A bin of negative weights hangs below zero. On top of the others it would hide them, or be hidden.
  const spans = stack.layers.map(({ values }) =>
    sides.map((side, bin): [number, number] => {
      const value = values[bin + 1] ?? 0;
      const which = value < 0 ? 'below' : 'above';
      return [side[which], (side[which] += value)];
    }),
  );
  const heights = [
    ...sides.map(({ above }) => above),
    ...bins.flatMap(({ total, up, count }) => [total + up, count + Math.sqrt(count)]),
  ];
  const top = Math.max(...heights);
  const logarithmic = wantsLog && top > 0;
  const shown = [...bins.flatMap(({ total, count }) => [total, count]), ...(spans[0] ?? []).map(([, end]) => end)];
  const low = logarithmic
    ? Math.max(Math.min(top, ...shown.filter((each) => each > 0)) / 2, top * 1e-9)
    : 1.05 * Math.min(...sides.map(({ below }) => below));
  const steps = (values: number[]) => stepsOf(stack, values, low);
  const seen = bins.filter(({ count }) => count > 0);
  return {
    ...rangeOf(stack),
    isRatio: false,
    logarithmic,
    low,
    high: logarithmic ? 2 * top : 1.08 * top || 1,
    layers: spans.map((own, index) => ({
      ...between(steps(own.map(([start]) => start)), steps(own.map(([, end]) => end))),
      colour: layerColour(index),
    })),
    band: between(steps(bins.map(({ total, down }) => total - down)), steps(bins.map(({ total, up }) => total + up))),
    line: steps(bins.map(({ total }) => total)),
    points: {
      x: seen.map(({ centre }) => centre),
      y: seen.map(({ count }) => count),
      errors: seen.map(({ count }) => Math.sqrt(count)),
    },
    beyond: { x: [], y: [] },
  };
}

export function ratioPanel(stack: Stack): Panel {
  const bins = binsOf(stack);
  const seen = bins.filter(({ count, total }) => count > 0 && total > 0);
  const ratios = seen.map(({ count, total }) => count / total);
  const reach = Math.max(0.5, ...ratios.map((ratio) => 1.15 * Math.abs(ratio - 1)));
  const [low, high] = [Math.max(0, 1 - reach), Math.min(1 + reach, LARGEST_RATIO)];
  const edge = (shift: (bin: Bin) => number) =>
    stepsOf(
      stack,
      bins.map((bin) => (bin.total > 0 ? Math.min(1 + shift(bin) / bin.total, high) : 1)),
      low,
    );
  const beyond = seen.filter(({ count, total }) => count / total > high).map(({ centre }) => centre);
  return {
    ...rangeOf(stack),
    isRatio: true,
    logarithmic: false,
    low,
    high,
    layers: [],
    band: between(
      edge(({ down }) => -down),
      edge(({ up }) => up),
    ),
    line: edge(() => 0),
    points: {
      x: seen.map(({ centre }) => centre),
      y: ratios,
      errors: seen.map(({ count, total }) => Math.sqrt(count) / total),
    },
    beyond: { x: beyond, y: beyond.map(() => 0.94 * high) },
  };
}

type Bin = Record<'centre' | 'total' | 'down' | 'up' | 'count', number>;

function binsOf({ edges, total, down, up, data }: Stack): Bin[] {
  return edges.slice(1).map((edge, bin) => ({
    centre: (edge + (edges[bin] ?? 0)) / 2,
    total: total.values[bin + 1] ?? 0,
    down: down[bin + 1] ?? 0,
    up: up[bin + 1] ?? 0,
    count: data?.values[bin + 1] ?? 0,
  }));
}

function rangeOf({ edges }: Stack): { left: number; right: number } {
  return { left: edges[0] ?? 0, right: edges[edges.length - 1] ?? 1 };
}

function stepsOf({ edges }: Stack, values: number[], floor: number): Points {
  return {
    x: values.flatMap((_, bin) => edges.slice(bin, bin + 2)),
    y: values.flatMap((value) => [Math.max(value, floor), Math.max(value, floor)]),
  };
}

function between(one: Points, other: Points): Points {
  return { x: [...one.x, ...[...other.x].reverse()], y: [...one.y, ...[...other.y].reverse()] };
}
