/** Test steps for the dataset view's weights, two dimensions, stacks and exports, in the tab of a file. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect, type Locator } from '@playwright/test';

import { test } from './fixtures';
import type { Tour } from './notebook';
import { LAPTOP, type HepdeckUi } from './ui';

const NAME = String.raw`<img src=x> $\bar{t$`;

// Each file of tt has 1,000 events of weight 2 and 200 of weight -2, and is a skim of twice as many.
const WRITE = `
import numpy as np, uproot
random = np.random.default_rng(1)
def write(name, mass, weights, generated=None):
    with uproot.recreate(name) as file:
        columns = {"m": mass, "pt": mass * random.uniform(0.2, 1, len(mass)), "genWeight": weights}
        file.mktree("Events", dict.fromkeys(columns, "float64")).extend(columns)
        if generated:
            runs = {"genEventSumw": np.array([2 * weights.sum()]), "genEventCount": np.array([generated])}
            file.mktree("Runs", {name: values.dtype for name, values in runs.items()}).extend(runs)
for part in (1, 2):
    write(f"tt_{part}.root", random.normal(170, 25, 1200), np.repeat([2.0, -2.0], [1000, 200]), 2400)
write("w.root", 50 + random.exponential(60, 3000), np.full(3000, 0.5))
write("data.root", np.concatenate([random.normal(170, 25, 1000), 50 + random.exponential(60, 2000)]), np.ones(3000))
`;

const READ_EXPORT = (path: string) => `
import json, ROOT
with ROOT.TFile(${JSON.stringify(path)}) as file:
    found = [key.ReadObj() for key in file.GetListOfKeys()]
    print(json.dumps({each.GetTitle(): round(each.Integral(0, each.GetNbinsX() + 1), 6) for each in found}))
`;

function partsOf(page: IJupyterLabPageFixture, file: string) {
  const view = page.getByRole('tabpanel', { name: file });
  return {
    view,
    button: (name: string) => view.getByRole('button', { name, exact: true }),
    field: (name: string, within: Locator = view) => within.getByLabel(name, { exact: true }),
    yieldOf: (name: string) =>
      view.getByRole('table', { name: 'Yields' }).getByRole('row').filter({ hasText: name }).getByRole('cell').first(),
  };
}

/** The notebook must be connected to the cluster "local". This leaves the tab of top.root open, with a stack. */
export async function testStacks(page: IJupyterLabPageFixture, ui: HepdeckUi, tour: Tour): Promise<void> {
  const { view, button, field, yieldOf } = partsOf(page, 'tt_1.root');
  const column = (name: string) => view.getByRole('gridcell', { name, exact: true });
  const size = page.viewportSize() ?? LAPTOP;
  await page.setViewportSize(LAPTOP);
  const elsewhere: string[] = [];
  page.on(
    'request',
    (request) => /^(http:\/\/127\.0\.0\.1:|data:|blob:)/.test(request.url()) || elsewhere.push(request.url()),
  );
  await tour.execute(WRITE);
  await page.evaluate(() =>
    window.jupyterapp.commands.execute('docmanager:open', { path: 'tt_1.root' }).then(() => null),
  );

  await test.step('a histogram takes a weight', async () => {
    await column('m').click();
    await field('From').fill('0');
    await field('To').fill('400');
    await field('Weight').fill('genWeight');
    await field('Weight').press('Enter');
    await expect(view.locator('figcaption')).toContainText(/m\s+weighted by genWeightIn range1,600Below0/);
    await expect(view.locator('svg.root_canvas')).toContainText('400');
    await ui.screenshot('dataset-weighted');
  });

  await test.step('two dimensions are drawn, also by the copied code, without the internet', async () => {
    await field('Kind').selectOption('2D histogram');
    await column('pt').click();
    await expect(field('Y column or expression')).toHaveValue('pt');
    await expect(view).toContainText('The fields have changed since this plot');
    await button('Plot').press('Enter');
    await expect(
      view
        .getByRole('img', { name: /^Histogram of pt against m/ })
        .locator('svg')
        .first(),
    ).toContainText('400');
    await expect(view.locator('figcaption')).toContainText('In range1,600');
    await ui.screenshot('dataset-2d');
    await tour.execute('%jsroot on');
    await button('Copy to notebook').press('Enter');
    await expect(tour.activeCell).toContainText('Histo2D');
    await tour.run();
    await tour.finished();
    await expect(tour.activeCell.locator('svg.root_canvas')).toContainText('pt');
    expect(await tour.execute('%jsroot off\nprint(histogram.Integral())')).toBe('1600.0\n');
    await ui.show('tt_1.root');
  });

  await test.step('a missing file fails a stack, and the error says what to do', async () => {
    const sample = (number: number) => view.getByRole('group', { name: `Sample ${number}` });
    await field('Kind').selectOption('Stacked samples');
    await ui.screenshot('stack-empty');
    await field('Luminosity').fill('2');
    await field('Name', sample(1)).fill(NAME);
    await field('Cross-section', sample(1)).fill('1 pb');
    await field('Files', sample(1)).fill('tt_1.root\ntt_gone.root\ntt_2.root');
    await button('Add sample').press('Enter');
    await expect(field('Type', sample(2))).toBeFocused();
    // The empty text is for the button Remove.
    for (const text of ['W + jets', '', '1000 fb', 'Events', 'w.root']) {
      await page.keyboard.press('Tab');
      await page.keyboard.type(text);
    }
    await ui.tabTo(button('Add sample'));
    await expect(field('Type', sample(3))).toBeFocused();
    await page.keyboard.type('Data');
    await field('Files', sample(3)).fill('data.root');
    await field('Further weight of simulation').fill('');
    await field('Bins').fill('40');
    await button('Plot').press('Enter');
    await expect(view.getByRole('alert')).toContainText("'2' is not a luminosity");
    await field('Luminosity').fill('2/fb');
    await button('Plot').press('Enter');
    await expect(view.getByRole('alert')).toContainText(/tt_gone\.root.*tick Skip bad files/s);
    await ui.screenshot('stack-failed');
  });

  await test.step('with one file skipped, the yield is the one worked out by hand', async () => {
    await field('Skip bad files of simulation').press('Space');
    await button('Plot').press('Enter');
    // 1 pb × 2000/pb × 3200 / 6400, with an error of 2000 / 6400 × √(2400 × 2²).
    await expect(yieldOf(NAME)).toHaveText('1,000 ± 31');
    await expect(yieldOf('W + jets')).toHaveText('2,000 ± 37');
    await expect(yieldOf('Data')).toHaveText('3,000');
    await expect(view).toContainText(`${NAME} is normalised to 2 of its 3 files`);
    await expect(view).toContainText('1 pb · Σw 6,400 from Runs · 2/3 files · 50.0% skim');
    await expect(view.getByRole('img', { name: 'Data over simulation' }).locator('svg').first()).toContainText('400');
    await ui.screenshot('stack');
    await field('Log scale').press('Space');
    await expect(
      view
        .getByRole('img', { name: /^Stacked/ })
        .locator('svg')
        .first(),
    ).toContainText('102');
    await ui.screenshot('stack-log');
    await ui.expectAccessible();
    await expect(page.locator('img[src=x]')).toHaveCount(0);
  });

  await test.step('the exports and the copied code have the same yields', async () => {
    const exported = async (format: string) => {
      const [download] = await Promise.all([page.waitForEvent('download'), button(format).press('Enter')]);
      expect(download.suggestedFilename()).toBe(`plot_m.${format.toLowerCase()}`);
      await download.saveAs(test.info().outputPath(download.suggestedFilename()));
      return test.info().outputPath(download.suggestedFilename());
    };
    await exported('PNG');
    const yields = { [NAME]: 1000, 'W + jets': 2000, Data: 3000 };
    expect(JSON.parse(await tour.execute(READ_EXPORT(await exported('ROOT'))))).toMatchObject(yields);

    await button('Copy to notebook').press('Enter');
    await expect(tour.activeCell).toContainText('hepdeck.stack');
    await tour.run();
    await tour.finished();
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();
    await tour.activeCell.locator('.jp-OutputArea img').scrollIntoViewIfNeeded();
    await ui.screenshot('stack-notebook');
    const code = 'print(json.dumps({name: round(each.value, 6) for name, each in plot.yields.items()}))';
    expect(JSON.parse(await tour.execute(code))).toMatchObject(yields);
    expect(elsewhere).toEqual([]);
  });

  await test.step("a file's tab follows a rename", async () => {
    await ui.show('tt_1.root');
    const saved = page.waitForRequest(
      (request) => request.url().includes('/workspaces/') && Boolean(request.postData()?.includes('./top.root')),
    );
    await page.evaluate(() =>
      window.jupyterapp.serviceManager.contents.rename('tt_1.root', 'top.root').then(() => null),
    );
    const renamed = partsOf(page, 'top.root');
    await expect(renamed.field('Files').first()).toHaveValue('./top.root');
    await expect(renamed.yieldOf(NAME)).toHaveText('1,000 ± 31');
    await saved;
  });
  await page.setViewportSize(size);
}

/** Test the tab that `testStacks` has left open, once the page has been reloaded and the cluster stopped. */
export async function testRestoredStack(page: IJupyterLabPageFixture, ui: HepdeckUi): Promise<void> {
  const { view, button, field, yieldOf } = partsOf(page, 'top.root');
  await test.step("a file's tab keeps its stack through a reload, and says what to do without a cluster", async () => {
    await ui.show('top.root');
    await expect(yieldOf(NAME)).toHaveText('1,000 ± 31');
    await expect(field('Luminosity')).toHaveValue('2/fb');
    await expect(field('Log scale')).toBeChecked();
    await expect(view).not.toContainText('The fields have changed');
    await expect(view).toContainText('none is running. Start one in the hepdeck sidebar');
    await expect(button('Plot')).toBeDisabled();
    const [download] = await Promise.all([page.waitForEvent('download'), button('PDF').press('Enter')]);
    expect(download.suggestedFilename()).toBe('plot_m.pdf');
    await ui.screenshot('stack-stopped');
  });
}
