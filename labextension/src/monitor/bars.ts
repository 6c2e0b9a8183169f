/** Draws a timeline on a uPlot canvas, which costs far less than an element for each task. */

import uPlot from 'uplot';

import type { Look } from '../activity/shapes';
import type { Bar } from '../activity/timeline';
import { cssValue, type PlotDesign } from '../components/plot';

type Paint = Look | 'open' | 'compile';

export const PAINTS: Record<Paint, { label: string; color: string }> = {
  open: { label: 'Open', color: '--hepdeck-open-color' },
  compile: { label: 'Compile', color: '--hepdeck-compile-color' },
  origin: { label: 'Read origin, compute', color: '--hepdeck-origin-color' },
  cache: { label: 'Read cache, compute', color: '--hepdeck-cache-color' },
  reused: { label: 'Reuse', color: '--hepdeck-reused-color' },
  other: { label: 'Compute', color: '--hepdeck-cpu-color' },
  merge: { label: 'Merge', color: '--hepdeck-merge-color' },
  running: { label: 'Running', color: '--hepdeck-running-color' },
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

interface BarsDesign extends PlotDesign {
  /** Sets what is drawn next. Bars do not fit uPlot's table of data. */
  readonly show: (drawing: Drawing) => void;
}

/** The parts of a bar from left to right, each with its seconds. */
export function partsOf(bar: Bar): [Paint, number][] {
  const { opening, compiling, merging, look } = bar;
  const seconds = bar.stop - bar.start;
  if (look === 'failed' || (look === 'merge' && bar.tasks === 1)) {
    return [[look, seconds]];
  }
  const parts: [Paint, number][] = [
    ['open', opening],
    ['compile', compiling],
    [look, Math.max(seconds - opening - compiling - merging, 1e-6)],
    ['merge', merging],
  ];
  return parts.filter(([, length]) => length > 0);
}

/** Lane n lies between n and n + 1 on the y scale, which runs downwards. */
export function barsDesign(): BarsDesign {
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

/** Workers' names differ at their ends. */
function shortened(worker: string): string {
  return worker.length > LABEL_CHARACTERS ? `…${worker.slice(1 - LABEL_CHARACTERS)}` : worker;
}

function drawBars(plot: uPlot, { workers, bars, selected }: Drawing): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  const height = Math.round(Math.min((0.75 * bbox.height) / workers.length, TALLEST_BAR_PIXELS * pixel));
  const colors = new Map(Object.entries(PAINTS).map(([paint, { color }]) => [paint, cssValue(plot, color)]));
  const boxOf = (bar: Bar): [number, number, number, number] => {
    const left = Math.round(plot.valToPos(bar.start, 'x', true));
    const width = Math.round(plot.valToPos(bar.stop, 'x', true)) - left - pixel;
    const top = Math.round(plot.valToPos(bar.lane + 0.5, 'y', true) - height / 2);
    // A failed task also stands taller, for those who cannot tell it by its colour.
    const extra = bar.look === 'failed' ? height / 6 : 0;
    return [left, top - extra, Math.max(width, extra ? 3 * pixel : pixel), height + 2 * extra];
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top - 3 * pixel, bbox.width, bbox.height + 6 * pixel);
  ctx.clip();
  // Failed tasks last, so that none is hidden.
  for (const bar of bars.toSorted((a, b) => Number(a.look === 'failed') - Number(b.look === 'failed'))) {
    const [left, top, width, tall] = boxOf(bar);
    const parts = partsOf(bar);
    const scale = width / parts.reduce((sum, [, seconds]) => sum + seconds, 1e-9);
    let from = 0;
    for (const [paint, seconds] of parts) {
      ctx.fillStyle = colors.get(paint) ?? '';
      ctx.fillRect(left + from, top, width - from, tall);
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
