/**
 * Draws with JSROOT. This module is loaded at the first plot.
 *
 * JSROOT gets numbers only. It reads a title as LaTeX, and for one with a backslash fetches MathJax from a CDN.
 */

import { getRootColors } from 'jsroot/colors';
import { createHistogram, gStyle, settings } from 'jsroot/core';
import { cleanup, redraw } from 'jsroot/draw';

import type { Histogram } from '../api/shapes';

const [BACKGROUND, INK, LINE, FILL] = [0, 1, 2, 3];
// Helvetica, with its size in pixels.
const LABELS = { fLabelFont: 43, fLabelSize: 12, fLabelOffset: 0.01 };

// Only hepdeck uses this copy of JSROOT, so its colours can be the theme's.
Object.assign(getRootColors(), {
  [BACKGROUND]: 'var(--jp-layout-color1)',
  [INK]: 'var(--jp-ui-font-color1)',
  [LINE]: 'var(--jp-brand-color1)',
  [FILL]: 'color-mix(in srgb, var(--jp-brand-color1) 30%, transparent)',
});
// JSROOT's menus lead to editors that load from other hosts, and its key bindings clash with JupyterLab's.
Object.assign(settings, {
  ContextMenu: false,
  ToolBar: false,
  HandleKeys: false,
  CanEnlarge: false,
  MoveResize: false,
  DragAndDrop: false,
  ZoomWheel: false,
  AutoStat: false,
  OptimizeDraw: 0,
  SmallPad: { width: 0, height: 0 },
});

export async function paint(element: HTMLElement, histogram: Histogram, logarithmic: boolean): Promise<void> {
  const { clientWidth: width, clientHeight: height } = element;
  Object.assign(gStyle, {
    fPadLeftMargin: 56 / width,
    fPadRightMargin: 40 / width,
    fPadTopMargin: 22 / height,
    fPadBottomMargin: 26 / height,
  });
  const drawn = createHistogram('TH1D', histogram.bins);
  Object.assign(drawn, { fName: '', fTitle: '', fLineColor: LINE, fFillColor: FILL, fFillStyle: 1001 });
  Object.assign(drawn.fXaxis, LABELS, { fXmin: histogram.low, fXmax: histogram.high });
  Object.assign(drawn.fYaxis, LABELS);
  drawn.fArray.set([histogram.underflow, ...histogram.counts, histogram.overflow]);
  await redraw(element, drawn, logarithmic ? 'hist;logy' : 'hist;min0');
}

export function clear(element: HTMLElement): void {
  cleanup(element);
}
