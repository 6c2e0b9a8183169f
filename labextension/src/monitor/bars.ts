/** Draws a timeline on a uPlot canvas, which costs far less than an element for each task. */

import uPlot from 'uplot';

import type { Look, Timeline } from '../activity/timeline';
import { cssValue, type PlotDesign } from '../components/plot';

export const LOOKS: Record<Look, { label: string; color: string }> = {
  cache: { label: 'From cache', color: '--hepdeck-cache-color' },
  origin: { label: 'From origin', color: '--hepdeck-origin-color' },
  other: { label: 'Other', color: '--hepdeck-other-color' },
  running: { label: 'Running', color: '--hepdeck-running-color' },
  failed: { label: 'Failed', color: '--hepdeck-failed-color' },
};

const LABEL_PIXELS = 14;
const LABEL_CHARACTERS = 9;
const TALLEST_BAR_PIXELS = 24;

interface BarsDesign extends PlotDesign {
  /** Sets what the next drawing shows. Bars do not fit uPlot's table of data. */
  readonly show: (timeline: Timeline) => void;
}

/** Lane n lies between n and n + 1 on the y scale, which runs downwards. */
export function barsDesign(first: Timeline): BarsDesign {
  let timeline = first;
  return {
    show: (next) => {
      timeline = next;
    },
    series: [{}],
    yScale: { dir: -1 },
    yAxis: {
      grid: { show: false },
      splits: (plot) => {
        const { lanes } = timeline;
        const step = Math.ceil((lanes.length * LABEL_PIXELS * uPlot.pxRatio) / Math.max(plot.bbox.height, 1));
        return lanes.map((_, lane) => lane + 0.5).filter((_, lane) => lane % step === 0);
      },
      values: (_, middles) => middles.map((middle) => shortened(timeline.lanes[Math.floor(middle)] ?? '')),
    },
    draw: (plot) => drawBars(plot, timeline),
  };
}

/** Workers' names differ at their ends. */
function shortened(worker: string): string {
  return worker.length > LABEL_CHARACTERS ? `…${worker.slice(1 - LABEL_CHARACTERS)}` : worker;
}

function drawBars(plot: uPlot, { lanes, bars }: Timeline): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  const height = Math.max(Math.min((0.75 * bbox.height) / lanes.length, TALLEST_BAR_PIXELS * pixel), pixel);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  // Look by look, with failed tasks last so that none is hidden.
  for (const [look, { color }] of Object.entries(LOOKS)) {
    ctx.fillStyle = cssValue(plot, color);
    for (const bar of bars.filter((bar) => bar.look === look)) {
      const left = Math.round(plot.valToPos(bar.start, 'x', true));
      const width = Math.round(plot.valToPos(bar.stop, 'x', true)) - left - pixel;
      const top = Math.round(plot.valToPos(bar.lane + 0.5, 'y', true) - height / 2);
      // A failed task also stands taller, for those who cannot tell it by its colour.
      const extra = look === 'failed' ? height / 6 : 0;
      ctx.fillRect(left, top - extra, Math.max(width, look === 'failed' ? 3 * pixel : pixel), height + 2 * extra);
    }
  }
  ctx.restore();
}
