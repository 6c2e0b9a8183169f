/**
 * Draws with JSROOT. This module is loaded at the first plot.
 *
 * JSROOT gets numbers only. It reads a title as LaTeX, and for one with a backslash fetches MathJax from a CDN.
 */

import { getRootColors } from 'jsroot/colors';
import { create, createHistogram, gStyle, settings } from 'jsroot/core';
import { cleanup, draw, redraw } from 'jsroot/draw';

import type { Histogram, Histogram2D } from '../api/shapes';
import type { Panel } from './stack-panels';

const [BACKGROUND, INK, LINE, FILL] = [0, 1, 2, 3];
const [SOLID, HATCHED] = [1001, 3004];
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

export async function paintHistogram(element: HTMLElement, histogram: Histogram, logarithmic: boolean): Promise<void> {
  setMargins(element);
  const drawn = createHistogram('TH1D', histogram.bins);
  Object.assign(drawn, { fName: '', fTitle: '', fLineColor: LINE, fFillColor: FILL, fFillStyle: SOLID });
  Object.assign(drawn, { fMarkerColor: LINE, fSumw2: histogram.variances ?? [] });
  Object.assign(drawn.fXaxis, LABELS, { fXmin: histogram.low, fXmax: histogram.high });
  Object.assign(drawn.fYaxis, LABELS);
  drawn.fArray.set([histogram.underflow, ...histogram.counts, histogram.overflow]);
  const scale = logarithmic && histogram.counts.some((count) => count > 0) ? 'logy' : 'min0';
  await redraw(element, drawn, `${histogram.variances ? 'hist;e;x0' : 'hist'};${scale}`);
}

export async function paintMap(element: HTMLElement, histogram: Histogram2D, logarithmic: boolean): Promise<void> {
  setMargins(element, { right: 90 });
  const { x, y, values } = histogram;
  const drawn = createHistogram('TH2D', x.bins, y.bins);
  Object.assign(drawn, { fName: '', fTitle: '' });
  Object.assign(drawn.fXaxis, LABELS, { fXmin: x.low, fXmax: x.high });
  Object.assign(drawn.fYaxis, LABELS, { fXmin: y.low, fXmax: y.high });
  Object.assign(drawn.fZaxis, LABELS);
  drawn.fArray.set(values);
  // "col1" leaves empty cells blank also where others are negative.
  await redraw(element, drawn, logarithmic && values.some((value) => value > 0) ? 'col1z;logz' : 'col1z');
}

/** Draw a stack or its ratio. A panel with another below it has no labels on its x axis. */
export async function paintPanel(element: HTMLElement, panel: Panel, isLowest: boolean): Promise<void> {
  clear(element);
  setMargins(element, { ...(!isLowest && { bottom: 6 }), ...(panel.isRatio && { top: 6 }) });
  const frame = createHistogram('TH1D', 1);
  Object.assign(frame, { fName: '', fTitle: '', fMinimum: panel.low, fMaximum: panel.high });
  Object.assign(frame.fXaxis, LABELS, { fXmin: panel.left, fXmax: panel.right }, !isLowest && { fLabelSize: 0 });
  Object.assign(frame.fYaxis, LABELS, panel.isRatio && { fNdivisions: 504 });
  // An offset is a share of the panel's size, so in a low panel the labels would touch the axes.
  Object.assign(frame.fXaxis, { fLabelOffset: 4 / element.clientHeight });
  Object.assign(frame.fYaxis, { fLabelOffset: 3 / element.clientHeight });
  await draw(element, frame, panel.logarithmic ? 'axis;logy' : 'axis');
  for (const { colour, ...outline } of panel.layers) {
    await draw(element, graph(outline, { fFillColor: colourNumber(colour), fFillStyle: SOLID }), 'F');
  }
  await draw(element, graph(panel.band, { fFillColor: INK, fFillStyle: HATCHED }), 'F');
  await draw(element, graph(panel.line, { fLineColor: INK }), 'L');
  const { points, beyond } = panel;
  if (points.x.length) {
    const [none, errors] = [points.x.map(() => 0), points.errors];
    const bars = { fEXlow: none, fEXhigh: none, fEYlow: errors, fEYhigh: errors, fMarkerStyle: 20, fMarkerSize: 0.7 };
    await draw(element, graph(points, bars, 'TGraphAsymmErrors'), 'PZ');
  }
  if (beyond.x.length) {
    await draw(element, graph(beyond, { fMarkerStyle: 22, fMarkerSize: 0.9 }), 'P');
  }
}

export function clear(element: HTMLElement): void {
  cleanup(element);
}

function graph({ x, y }: Panel['line'], style: object, type: Parameters<typeof create>[0] = 'TGraph'): object {
  return Object.assign(create(type), { fName: '', fTitle: '', fNpoints: x.length, fX: x, fY: y }, style);
}

function colourNumber(colour: string): number {
  const colours = getRootColors();
  return colours.includes(colour) ? colours.indexOf(colour) : colours.push(colour) - 1;
}

/** The margins are in pixels. */
function setMargins(element: HTMLElement, { right = 40, top = 22, bottom = 26 } = {}): void {
  const { clientWidth: width, clientHeight: height } = element;
  Object.assign(gStyle, {
    fPadLeftMargin: 56 / width,
    fPadRightMargin: right / width,
    fPadTopMargin: top / height,
    fPadBottomMargin: bottom / height,
  });
}
