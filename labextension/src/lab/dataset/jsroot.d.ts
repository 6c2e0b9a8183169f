/** JSROOT ships no types. This file declares the parts that hepdeck uses. */

declare module 'jsroot/colors' {
  export function getRootColors(): string[];
}

declare module 'jsroot/core' {
  export const gStyle: object;
  export const settings: object;
  export function create(type: 'TGraph' | 'TGraphAsymmErrors'): object;
  export function createHistogram(
    type: 'TH1D' | 'TH2D',
    bins: number,
    yBins?: number,
  ): { fXaxis: object; fYaxis: object; fZaxis: object; fArray: Float64Array };
}

declare module 'jsroot/draw' {
  export function cleanup(element: HTMLElement): void;
  export function draw(element: HTMLElement, object: object, options: string): Promise<unknown>;
  export function redraw(element: HTMLElement, object: object, options: string): Promise<unknown>;
}
