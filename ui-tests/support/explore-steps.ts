/** Test steps for live cuts under a cell. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { expect, type Locator } from '@playwright/test';
import { readFileSync } from 'node:fs';

import { test } from './fixtures';
import type { Tour } from './notebook';
import { LAPTOP, type HepdeckUi } from './ui';

const MARKUP = String.raw`<img src=x onerror=alert(1)> $\alpha$`;
const CHANGES = 8;
const THUMB = 16;

export const WEIGHTED = `
from hepdeck_testbed.datasets.dimuon import dimuon_files
few = [str(path) for path in dimuon_files(2, 5000)]
markup = ${JSON.stringify(MARKUP)}
pairs = (
    cluster.RDataFrame("Events", few)
    .Define("weight", "0.25 * nMuon + 0.1")
    .Filter("nMuon == 2", "Two muons")
    .Filter("Muon_charge[0] != Muon_charge[1]", markup)
    .Filter(f"Max(Muon_pt) > 8 /* {markup} */")
    .Define("central", "abs(Muon_eta) < 2.1f")
    .Filter("Sum(central) >= 1")
    .Define("mass", "ROOT::VecOps::InvariantMass(Muon_pt, Muon_eta, Muon_phi, Muon_mass)")
)
hepdeck.explore({markup: pairs.Histo1D(("mass", f";{markup}", 12, 0, 120), "mass", "weight")})
`.trim();

/** Runs copied code on local RDataFrame, and prints the bins, and the entries and yield after each filter. */
const local = (code: string) => `
import json, types
flow = []
class Counting:
    def __init__(self, frame, counts):
        self.frame = frame
        if counts:
            flow.append((frame.Count(), frame.Sum("weight")))
    def Define(self, *args):
        return Counting(self.frame.Define(*args), args[0] == "weight")
    def Filter(self, *args):
        return Counting(self.frame.Filter(*args), True)
    def Histo1D(self, *args):
        return self.frame.Histo1D(*args)
here = types.SimpleNamespace(RDataFrame=lambda *args: Counting(ROOT.RDataFrame(*args), False))
names = {"hepdeck": types.SimpleNamespace(connect=lambda _: here, explore=lambda _: None)}
exec(${JSON.stringify(code)}.replace("import hepdeck", ""), names)
(filled,) = names["histograms"].values()
bins = [filled.GetBinContent(number) for number in range(1, 13)]
print(json.dumps({"bins": bins, "flow": [[each.GetValue() for each in row] for row in flow]}))
`;

const number = (text: string | null | undefined) => parseFloat(text?.replaceAll(',', '') ?? '');

/** The view in the active cell, or in another part of the page. */
export class LiveCuts {
  readonly view: Locator;
  readonly status: Locator;
  readonly figures: Locator;
  readonly bins: Locator;
  readonly flow: Locator;

  constructor(
    private readonly page: IJupyterLabPageFixture,
    within: Locator,
  ) {
    this.view = within.getByRole('group', { name: 'Live cuts' });
    this.status = this.view.locator('.hepdeck-State');
    this.figures = this.view.getByRole('figure');
    this.bins = this.figures.first().getByRole('slider');
    this.flow = this.view.getByRole('region', { name: 'Cut flow' }).locator('tbody tr');
  }

  slider(name: string): Locator {
    return this.view.getByRole('slider', { name, exact: true });
  }

  field(name: string): Locator {
    return this.view.getByRole('textbox', { name, exact: true });
  }

  /** Return a function that gives the place on the screen of each of a slider's values. */
  async places(name: string): Promise<(value: number) => [number, number]> {
    const slider = this.slider(name);
    await this.view.evaluate((node) => node.scrollIntoView({ block: 'nearest' }));
    const { x, y, width, height, min, max } = await slider.evaluate((node: HTMLInputElement) => {
      node.scrollIntoView({ block: 'nearest' });
      const { x, y, width, height } = node.getBoundingClientRect();
      return { x, y, width, height, min: Number(node.min), max: Number(node.max) };
    });
    return (value) => [x + THUMB / 2 + ((value - min) / (max - min)) * (width - THUMB), y + height / 2];
  }

  async drag(name: string, to: number): Promise<void> {
    const place = await this.places(name);
    await this.page.mouse.move(...place(Number(await this.slider(name).inputValue())));
    await this.page.mouse.down();
    await this.page.mouse.move(...place(to), { steps: 5 });
    await this.page.mouse.up();
  }

  async settled(): Promise<void> {
    await expect(this.status).not.toHaveText('Updating');
    await expect(this.status, await this.view.innerText()).toHaveText('Up to date');
  }

  /** Read each bin from the keyboard, and check that the drawn line has those heights. */
  async contents(): Promise<number[]> {
    const contents: number[] = [];
    await this.bins.press('Home');
    for (let left = number(await this.bins.getAttribute('aria-valuemax')); left > 0; left--) {
      contents.push(number((await this.bins.getAttribute('aria-valuetext'))?.split(': ')[1]));
      await this.page.keyboard.press('ArrowRight');
    }
    const path = (await this.bins.locator('[data-series=now]').getAttribute('d')) ?? '';
    const levels = [...path.matchAll(/V([\d.]+)/g)].map((match) => number(match[1]));
    const heights = levels.slice(0, -1).map((level) => (levels.at(-1) ?? 0) - level);
    const scale = Math.max(...heights) / Math.max(...contents);
    expect(heights).toEqual(contents.map((content) => expect.closeTo(content * scale, 1)));
    return contents;
  }
}

export async function testLiveCuts(page: IJupyterLabPageFixture, ui: HepdeckUi, tour: Tour): Promise<void> {
  const cuts = new LiveCuts(page, tour.activeCell);
  const { view } = cuts;
  const [pt, eta] = ['Max(Muon_pt) >', 'abs(Muon_eta) <'];
  const size = page.viewportSize();
  const showWhole = () => view.evaluate((node) => node.scrollIntoView({ block: 'end' }));

  await test.step('the tour ends with a dragged cut', async () => {
    await page.setViewportSize(LAPTOP);
    await page.evaluate(() => {
      for (const widget of [...window.jupyterapp.shell.widgets('main')]) {
        if (!widget.hasClass('jp-NotebookPanel')) {
          widget.close();
        }
      }
    });
    await tour.runCell('explore');
    await cuts.settled();
    const before = await cuts.flow.last().innerText();
    await cuts.drag(pt, 20);
    await cuts.settled();
    expect(number(await cuts.field(pt).inputValue())).toBeCloseTo(20, -1);
    expect(await cuts.flow.last().innerText()).not.toBe(before);
    await showWhole();
    await ui.screenshot('explore-page');
    await ui.screenshot('explore', view);
  });

  await test.step('after any drags and switches, the view shows what local RDataFrame gives for the copied code', async () => {
    await tour.write(WEIGHTED);
    await tour.run();
    await expect(cuts.figures).toContainText(MARKUP);
    await view.getByLabel('Log scale').uncheck();
    let seed = 20;
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    // None of these waits for its answer.
    for (let change = 0; change < CHANGES; change++) {
      const kind = Math.floor(4 * random());
      await (kind < 2
        ? cuts.drag(kind ? pt : eta, (kind ? 10 : 1) * (0.5 + 2 * random()))
        : view
            .getByRole('switch')
            .nth(2 * kind - 3)
            .click());
    }
    await cuts.field(eta).fill('1,5');
    await expect(view).toContainText('Type a number');
    await cuts.field(eta).fill('1.505');
    await page.keyboard.press('Enter');
    await cuts.slider(pt).press('ArrowUp');
    await cuts.settled();
    const bins = await cuts.contents();
    const flow = (await cuts.flow.allInnerTexts()).map((row) => row.split('\t').slice(1, 3).map(number));

    await view.getByRole('button', { name: 'Copy to notebook' }).press('Enter');
    const code = (await tour.sources()).find((source) => source.includes('hepdeck.explore(histograms)')) ?? '';
    expect(code).toContain('abs(Muon_eta) < 1.505f');
    expect(code).toContain(`Max(Muon_pt) > ${await new LiveCuts(page, page.locator('body')).field(pt).inputValue()}`);
    const expected = JSON.parse(await tour.execute(local(code))) as { bins: number[]; flow: [number, number][] };
    expect(bins).toEqual(expected.bins.map((content) => expect.closeTo(content, 1)));
    expect(flow).toEqual(expected.flow.map(([entries, weighted]) => [entries, expect.closeTo(weighted, 0)]));
    await tour.select('explore');
  });

  await test.step('N−1 plots and exports work from the keyboard, and names stay text', async () => {
    await view.getByRole('button', { name: 'Reset' }).press('Enter');
    await ui.tabTo(view.getByRole('button', { name: `N−1 plot of ${pt}` }));
    await expect(cuts.figures.last()).toContainText('Without this one');
    await cuts.settled();
    await expect(view.locator('img, .MathJax')).toHaveCount(0);
    await expect(cuts.flow.nth(2)).toContainText(MARKUP);
    await view.evaluate((node) => node.scrollIntoView());
    await ui.screenshot('explore-n-minus-one');
    await ui.expectAccessible();

    const download = page.waitForEvent('download');
    await view.getByRole('button', { name: 'LaTeX' }).press('Enter');
    expect(readFileSync(await (await download).path(), 'utf8')).toContain(String.raw`\$\textbackslash{}alpha\$`);
  });

  await test.step('a plot is out of date while the kernel is busy', async () => {
    const kernel = await kernelOf(page);
    const busy = tour.execute('import time; time.sleep(60)');
    await expect.poll(() => kernel.evaluate((each) => each?.status)).toBe('busy');
    await cuts.slider(pt).press('ArrowRight');
    await expect(view).toContainText('Waiting for the kernel');
    await expect(cuts.figures.first()).toContainText('Out of date');
    await kernel.evaluate((each) => each?.interrupt());
    await busy;
    await cuts.settled();
  });

  await test.step('a saved notebook has a picture of the cuts as they stand, and they still move after a reload', async () => {
    await cuts.field(pt).fill('17');
    await page.keyboard.press('Enter');
    await cuts.settled();
    await expect.poll(() => savedPicture(page)).toContain('Max(Muon_pt) &gt; 17');
    await tour.save();
    await tour.reload(ui);
    await tour.select('explore');
    await expect(cuts.field(pt)).toHaveValue('17');
    await cuts.slider(pt).press('ArrowLeft');
    await cuts.settled();
    await expect(cuts.flow.nth(3)).toContainText('Max(Muon_pt) > 16.9');
    if (size) {
      await page.setViewportSize(size);
    }
  });
}

/** These steps follow `testLiveCuts` once the cluster has stopped, and restart the kernel. */
export async function testLiveCutsWithoutCluster(
  page: IJupyterLabPageFixture,
  ui: HepdeckUi,
  tour: Tour,
): Promise<void> {
  const cuts = new LiveCuts(page, tour.activeCell);
  await test.step('live cuts say what to do without their cluster, and without their kernel', async () => {
    await ui.show('tour.ipynb');
    await tour.select('explore');
    await expect(cuts.view).toContainText('The cluster "local" is not running. Start it');
    await cuts.slider('Max(Muon_pt) >').press('ArrowLeft');
    await expect(cuts.status).toHaveText('Out of date');
    await ui.screenshot('explore-stopped');
    await tour.restartKernel();
    await expect(cuts.view).toContainText('Run the cell again');
    await expect(cuts.slider('Max(Muon_pt) >')).toBeDisabled();
    await ui.screenshot('explore-restarted');
  });
}

function kernelOf(page: IJupyterLabPageFixture) {
  return page.evaluateHandle(
    () => (window.jupyterapp.shell.currentWidget as NotebookPanel).sessionContext.session?.kernel,
  );
}

function savedPicture(page: IJupyterLabPageFixture): Promise<string> {
  return page.evaluate(() => {
    const { content } = window.jupyterapp.shell.currentWidget as NotebookPanel;
    const { outputs } = content.activeCell?.model.toJSON() as { outputs: { data?: Record<string, string> }[] };
    return outputs.map(({ data }) => data?.['image/svg+xml'] ?? '').join('');
  });
}
