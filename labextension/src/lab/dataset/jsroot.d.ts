/** JSROOT ships no types. This file declares the parts that hepdeck uses. */

declare module 'jsroot/colors' {
  export function getRootColors(): string[];
}

declare module 'jsroot/core' {
  export const gStyle: object;
  export const settings: object;
  export function createHistogram(type: 'TH1D', bins: number): { fXaxis: object; fYaxis: object; fArray: Float64Array };
}

declare module 'jsroot/draw' {
  export function cleanup(element: HTMLElement): void;
  export function redraw(element: HTMLElement, object: object, options: string): Promise<unknown>;
}
