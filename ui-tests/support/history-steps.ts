/** Test steps for History and the comparison of runs, on the tour's cluster. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect } from '@playwright/test';
import { readFileSync } from 'node:fs';

import { findPixel } from './figures';
import { test } from './fixtures';
import type { Tour } from './notebook';
import { LAPTOP, type HepdeckUi } from './ui';

const NAME = '<img src=x> $\\frac{p}{T}$';

/** Two runs that differ in a cut, a function, a global and a file. It prints the entries of each bin, locally. */
const RUNS = `
import json, ROOT
def run(make, files, least, factor):
    ROOT.gInterpreter.Declare(f"float history_shift;\\nfloat history_scaled(float pt) {{\\n  // <b>bold</b>\\n  return {factor} * pt + history_shift;\\n}}")
    ROOT.history_shift = factor / 10
    frame = make("Events", files).Filter(f"nMuon >= {least}", "<i>muons").Define("lead", "history_scaled(Muon_pt[0])")
    results = frame.Histo1D((${JSON.stringify(NAME)}, ";<u>pT", 20, 0, 100), "lead"), frame.Report()
    return [results[0].GetBinContent(at) for at in range(1, 21)]
bins = []
for edit in [(urls[:1], 1, 1), (urls[:2], 2, 1.1)]:
    run(cluster.RDataFrame, *edit)
    bins.append(run(ROOT.RDataFrame, *edit))
print("\\n" + json.dumps(bins))
`;

/** This reloads the page, and leaves the tabs as it has found them. */
export async function testHistory(page: IJupyterLabPageFixture, ui: HepdeckUi, tour: Tour): Promise<void> {
  const view = page.getByRole('tabpanel', { name: 'Comparison' });
  const close = (name: string) =>
    page.getByRole('main').getByRole('tab', { name, exact: true }).locator('.lm-TabBar-tabCloseIcon').click();
  const size = page.viewportSize() ?? LAPTOP;
  await page.setViewportSize(LAPTOP);
  const printed = await tour.execute(RUNS);
  const [earlier = [], later = []] = JSON.parse(printed.trim().split('\n').at(-1) ?? '') as number[][];

  await test.step('History names the runs, and the keyboard compares two', async () => {
    await expect(ui.latestRun).toContainText(`${NAME}, Report`);
    await expect(ui.latestRun).toContainText('The generated loop ran for 2 of 2 chunks.');
    await ui.screenshot('named-run');
    await ui.show('History');
    await expect(ui.history.first()).toContainText(/<img src=x>.*2 files, .* · tour\.ipynb/);
    await ui.history.nth(0).getByRole('checkbox').press('Space');
    await ui.history.nth(1).getByRole('checkbox').press('Space');
    await ui.tabTo(ui.historyPanel.getByRole('button', { name: 'Compare' }));
    await expect(view).toBeVisible();
    // The notebook's place is the largest.
    await expect(page.getByRole('main').getByRole('tab', { name: 'tour.ipynb' })).toHaveAttribute(
      'aria-selected',
      'false',
    );
  });

  async function expectComparison(): Promise<void> {
    const lines = (title: string) => view.getByRole('list', { name: title }).locator('code[data-run]');
    await expect(lines('Steps')).toHaveText(['−Filter("nMuon >= 1", "<i>muons")', '+Filter("nMuon >= 2", "<i>muons")']);
    await expect(lines('Code')).toHaveText([/− +return 1 \* pt/, /\+ +return 1\.1 \* pt/]);
    await expect(view.getByRole('list', { name: 'Code' })).toContainText('<b>bold</b>');
    await expect(lines('Values')).toHaveText(['−0.1', '+0.11']);
    await expect(view.getByRole('list', { name: 'Files' }).getByRole('listitem')).toHaveText([/\.root added/]);
    await expect(view).toContainText('The versions are the same.');
    await expect.poll(() => findPixel(view, '--hepdeck-earlier-color')).toBeDefined();
  }

  await test.step("the comparison has what differs, and local RDataFrame's bins", async () => {
    await expectComparison();
    await ui.screenshot('comparison');
    await view.getByText(/of 20 bins differ/).press('Enter');
    const differing = later.flatMap((count, at) => (count === earlier[at] ? [] : [earlier[at], count]));
    expect(differing.length).toBeGreaterThan(20);
    await expect(view.getByRole('table', { name: 'Bins that differ' }).getByRole('cell')).toHaveText(
      differing.map((count) => count?.toLocaleString('en') ?? ''),
    );
    await view.getByLabel('Log scale').press('Space');
    await expect(page.locator('img[src=x]')).toHaveCount(0);
    await ui.expectAccessible();
    await ui.screenshot('comparison-results');
  });

  await test.step('a run is exported, and the comparison comes back after a reload', async () => {
    const download = page.waitForEvent('download');
    await view.getByRole('region', { name: 'Later run' }).getByRole('button', { name: 'Export script' }).press('Enter');
    expect((await download).suggestedFilename()).toMatch(/^tour_\w{8}\.py$/);
    expect(readFileSync(await (await download).path(), 'utf8')).toContain('.Filter("nMuon >= 2", "<i>muons")');
    await expect
      .poll(async () =>
        (await page.request.get(new URL('api/workspaces/default', page.url().replace(/\/lab.*/, '/lab/')).href)).text(),
      )
      .toContain('hepdeck-compare-runs:');
    await tour.save();
    await ui.load();
    await ui.show('Comparison');
    await expectComparison();
    await close('Comparison');
  });

  await test.step('a failed run says what to do', async () => {
    await ui.show('History');
    await ui.history.filter({ hasText: 'Failed' }).first().getByRole('button').press('Enter');
    const single = page.getByRole('tabpanel', { name: 'Run', exact: true });
    await expect(single.getByRole('alert')).toContainText(/<b>gone.*run the cell again/s);
    await expect(single.getByRole('list', { name: 'Steps' })).toHaveText('Count()');
    await ui.screenshot('failed-run');
    await close('Run');
    await ui.show('Runs');
    await ui.show('tour.ipynb');
  });
  await page.setViewportSize(size);
}
