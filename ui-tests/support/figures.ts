/** Reads the panels' figures back from the page. */

import { expect, type Locator } from '@playwright/test';

import type { RunRecord } from '../../labextension/src/lab/api/shapes';

const UNITS: Record<string, number> = { '': 1, s: 1, B: 1, kB: 1e3, MB: 1e6, GB: 1e9, '%': 0.01 };

/** Parse a figure as the page shows it. `step` is the value of one unit of its last digit. */
function read(text: string): { value: number; step: number } {
  const [, digits = 'NaN', decimals = '', unit = ''] = /([\d,]+(?:\.(\d+))?) ?([a-zA-Z%]*)/.exec(text) ?? [];
  const scale = UNITS[unit] ?? NaN;
  return { value: Number(digits.replaceAll(',', '')) * scale, step: 10 ** -decimals.length * scale };
}

/** Check a run's figures against its record: both the exact values and the rounded text. */
export async function expectFigures(place: Locator, run: RunRecord): Promise<void> {
  await expect(place).toContainText('Done');
  for (const field of ['seconds', 'entries', 'bytes_from_cache', 'bytes_from_origin', 'hit_rate'] as const) {
    const figure = place.locator(`[data-field=${field}] data`);
    await expect(figure, field).toHaveAttribute('value', String(run[field]));
    const { value, step } = read(await figure.innerText());
    expect(Math.abs(value - run[field]), field).toBeLessThan(step);
  }
}

/** Return the highest value of a chart's line, as its legend gives it. */
export async function peak(view: Locator, line: string): Promise<number> {
  const legend = await view.getByText(`${line}, peak`).innerText();
  return read(legend.split('peak')[1] ?? '').value;
}

/** Return a pixel of a view's chart that has the colour of a CSS variable, if there is one. */
export function findPixel(view: Locator, variable: string): Promise<{ x: number; y: number } | undefined> {
  return view
    .locator('canvas')
    .first()
    .evaluate((canvas: HTMLCanvasElement, variable) => {
      const probe = new OffscreenCanvas(1, 1).getContext('2d');
      const pixels = canvas.getContext('2d')?.getImageData(0, 0, canvas.width, canvas.height);
      if (!probe || !pixels) {
        throw new Error('The chart has no canvas.');
      }
      probe.fillStyle = getComputedStyle(canvas).getPropertyValue(variable);
      probe.fillRect(0, 0, 1, 1);
      const [color] = new Uint32Array(probe.getImageData(0, 0, 1, 1).data.buffer);
      // A pixel well inside a bar is best, but the bars of quick tasks are a single pixel wide.
      const find = (margin: number) =>
        new Uint32Array(pixels.data.buffer).findIndex((_, at, all) =>
          [at - margin, at, at + margin, at - canvas.width].every((near) => all[near] === color),
        );
      const index = find(1) < 0 ? find(0) : find(1);
      return index < 0 ? undefined : { x: index % canvas.width, y: Math.floor(index / canvas.width) };
    }, variable);
}
