/** Draws a timeline on a uPlot canvas, which costs far less than an element for each task. */

import uPlot from 'uplot';

import { cssValue, type ChartConfig } from '../../../shared/components/time-chart';
import type { BarKind } from '../../api/shapes';
import type { Bar } from './timeline';

type SegmentKind = BarKind | 'open' | 'compile';

export const SEGMENTS: Record<SegmentKind, { label: string; color: string }> = {
  open: { label: 'Open', color: '--hepdeck-open-color' },
  compile: { label: 'Compile', color: '--hepdeck-compile-color' },
  origin: { label: 'Read origin, compute', color: '--hepdeck-origin-color' },
  cache: { label: 'Read cache, compute', color: '--hepdeck-cache-color' },
  reused: { label: 'Reuse', color: '--hepdeck-reused-color' },
  other: { label: 'Compute', color: '--hepdeck-cpu-color' },
  merge: { label: 'Merge', color: '--hepdeck-merge-color' },
  running: { label: 'Running', color: '--hepdeck-running-color' },
  cancelled: { label: 'Cut off', color: '--hepdeck-cancelled-color' },
  failed: { label: 'Failed', color: '--hepdeck-failed-color' },
};

const LABEL_PIXELS = 12;
const LABEL_CHARACTERS = 10;
const TALLEST_BAR_PIXELS = 24;

export interface Drawing {
  readonly workers: readonly string[];
  readonly bars: readonly Bar[];
  readonly selected: Bar | undefined;
}

interface BarsConfig extends ChartConfig {
  /** Set what is drawn next. Bars do not fit uPlot's table of data. */
  readonly show: (drawing: Drawing) => void;
}

/** Return the segments of a bar from left to right, each with its seconds. */
export function segmentsOf(bar: Bar): [SegmentKind, number][] {
  const { opening, compiling, merging, kind } = bar;
  const seconds = bar.stop - bar.start;
  if (kind === 'failed' || (kind === 'merge' && bar.tasks === 1)) {
    return [[kind, seconds]];
  }
  const segments: [SegmentKind, number][] = [
    ['open', opening],
    ['compile', compiling],
    [kind, Math.max(seconds - opening - compiling - merging, 1e-6)],
    ['merge', merging],
  ];
  return segments.filter(([, length]) => length > 0);
}

/** Configure a chart to draw bars. Lane n lies between n and n + 1 on the y scale, which runs downwards. */
export function barsConfig(): BarsConfig {
  let drawing: Drawing = { workers: [], bars: [], selected: undefined };
  return {
    show: (next) => {
      drawing = next;
    },
    series: [{}],
    yScale: { dir: -1 },
    yAxis: {
      size: 72,
      grid: { show: false },
      splits: (plot) => {
        const { workers } = drawing;
        const step = Math.ceil((workers.length * LABEL_PIXELS * uPlot.pxRatio) / Math.max(plot.bbox.height, 1));
        return workers.map((_, lane) => lane + 0.5).filter((_, lane) => lane % step === 0);
      },
      values: (_, middles) => middles.map((middle) => shortened(drawing.workers[Math.floor(middle)] ?? '')),
    },
    draw: (plot) => drawBars(plot, drawing),
  };
}

/** Truncate a worker's name at its start, since names differ at their ends. */
function shortened(worker: string): string {
  return worker.length > LABEL_CHARACTERS ? `…${worker.slice(1 - LABEL_CHARACTERS)}` : worker;
}

function drawBars(plot: uPlot, { workers, bars, selected }: Drawing): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  const height = Math.round(Math.min((0.75 * bbox.height) / workers.length, TALLEST_BAR_PIXELS * pixel));
  const colors = new Map(Object.entries(SEGMENTS).map(([segment, { color }]) => [segment, cssValue(plot, color)]));
  const boxOf = (bar: Bar): [number, number, number, number] => {
    const left = Math.round(plot.valToPos(bar.start, 'x', true));
    const width = Math.round(plot.valToPos(bar.stop, 'x', true)) - left - pixel;
    const top = Math.round(plot.valToPos(bar.lane + 0.5, 'y', true) - height / 2);
    // A failed task is also taller, for users who cannot tell it by its colour.
    const extra = bar.kind === 'failed' ? height / 6 : 0;
    return [left, top - extra, Math.max(width, extra ? 3 * pixel : pixel), height + 2 * extra];
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top - 3 * pixel, bbox.width, bbox.height + 6 * pixel);
  ctx.clip();
  // Failed tasks are drawn last, so that none is hidden.
  for (const bar of bars.toSorted((a, b) => Number(a.kind === 'failed') - Number(b.kind === 'failed'))) {
    const [left, top, width, tall] = boxOf(bar);
    const segments = segmentsOf(bar);
    const scale = width / segments.reduce((sum, [, seconds]) => sum + seconds, 1e-9);
    let from = 0;
    for (const [segment, seconds] of segments) {
      ctx.fillStyle = colors.get(segment) ?? '';
      // Segments start at whole pixels, so that a narrow bar has the colour of its last segment, and no blend.
      ctx.fillRect(left + Math.floor(from), top, width - Math.floor(from), tall);
      from += seconds * scale;
    }
  }
  if (selected) {
    ctx.strokeStyle = cssValue(plot, '--jp-ui-font-color0');
    ctx.lineWidth = 2 * pixel;
    ctx.strokeRect(...boxOf(selected));
  }
  ctx.restore();
}
