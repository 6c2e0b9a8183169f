/** The axes of a plot: where a value goes, and which values get a tick. */

import type { CutPlot } from './shapes';

export interface Scale {
  /** Return the pixel of a value. One outside the range goes to its end. */
  readonly at: (value: number) => number;
  readonly ticks: number[];
}

const LEAST_DECADES = 3;

/** `from` and `to` are the pixels of `low` and `high`. There are about `count` ticks at most. */
export function scaleOf(
  [low, high]: [number, number],
  [from, to]: [number, number],
  count: number,
  logarithmic: boolean,
): Scale {
  const measure = logarithmic ? Math.log10 : (value: number) => value;
  const [start, length] = [measure(low), measure(high) - measure(low)];
  const at = (value: number) => from + ((to - from) * (measure(Math.min(high, Math.max(low, value))) - start)) / length;
  if (logarithmic && length >= 1.5) {
    const powers = multiples(Math.ceil(length / count), start, start + length);
    return { at, ticks: powers.map((power) => Number(`1e${power}`)) };
  }
  const unit = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit * count >= high - low) ?? 10);
  return { at, ticks: multiples(step, low, high) };
}

function multiples(step: number, low: number, high: number): number[] {
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, index) => (first + index) * step);
}

/** Return the range of an axis that shows all these contents, with some room above. */
export function rangeOf(contents: (number | null)[], logarithmic: boolean): [number, number] {
  const shown = contents.filter((each): each is number => each !== null && (!logarithmic || each > 0));
  const least = shown.reduce((a, b) => Math.min(a, b), Infinity);
  const greatest = shown.reduce((a, b) => Math.max(a, b), 0);
  if (logarithmic) {
    return shown.length ? [Math.max(least / 2, greatest * 1e-12), 2 * greatest] : [0.5, 20];
  }
  const low = Math.min(0, 1.1 * least);
  return [low, greatest || low ? 1.1 * greatest : 1];
}

/** Whether the bins grow by a common factor, so that they are equally wide on a logarithmic axis. */
export function isGeometric(edges: number[]): boolean {
  const [first = 0, second = 0] = edges;
  const isStep = (edge: number, index: number) => Math.abs((edge / (edges[index] ?? 0)) * (first / second) - 1) < 0.01;
  return first > 0 && edges.length > 3 && (edges.at(-1) ?? 0) > 10 * first && edges.slice(1).every(isStep);
}

/** Whether most of the filled bins would be too low to see on a linear scale. */
export function spansDecades({ edges, reference }: CutPlot): boolean {
  const filled = reference.slice(1, -1).filter((each): each is number => each !== null && each !== 0);
  filled.sort((a, b) => a - b);
  const [least = 0, median = 0, greatest = 0] = [filled[0], filled[filled.length >> 1], filled.at(-1)];
  return least > 0 && (greatest > 50 * median || isGeometric(edges)) && greatest > 10 ** LEAST_DECADES * least;
}
