/** Test steps for the dataset view. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect, type Locator } from '@playwright/test';

import { test } from './fixtures';
import type { Tour } from './notebook';
import type { HepdeckUi } from './ui';

export type ServedUrls = [string, string, string];

const MARKUP = '<img src=x onerror=alert(1)>';
const EXPRESSION = String.raw`Muon_pt[Muon_eta > 0] /* "\n" '${MARKUP} */`;

const STALLING = 'rdfentry_ < 30000 || sleep(3600)';

const SERVE = `
import json, pathlib, shutil
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.services.origin import Origin
cluster.cache.evict(pattern="*")
paths = dimuon_files(3, 30_000, directory=pathlib.Path("served").absolute())
shutil.copy(paths[0], "mine [1].root")
paths[2] = paths[2].rename(paths[2].with_name(${JSON.stringify(`${MARKUP}.root`)}))
origin = Origin(paths[0].parent, writable=False)
origin.start()
print(json.dumps([origin.url(path.name) for path in paths]))
`;

const TRICKY = `
import numpy as np, uproot
with uproot.recreate("tricky.root") as file:
    columns = {"mu": np.full(4, 7.0), "pt": np.full(4, 2.0), "mu-pt": np.array([0, 0.5, 0.58, np.nan])}
    file.mktree("Events", dict.fromkeys(columns, "float64")).extend(columns)
`;

const LOCAL = `
local = ROOT.RDataFrame("Events", list(map(str, paths))).Filter("nMuon == 2").Define("v", "Muon_pt[Muon_eta > 0]")
axis = histogram.GetXaxis()
local = local.Histo1D(("local", "", axis.GetNbins(), axis.GetXmin(), axis.GetXmax()), "v").GetValue()
print(json.dumps([[each.GetBinContent(i) for i in range(each.GetNcells())] for each in (local, histogram)]))
`;

/** Return the bins as JSROOT holds them, with the underflow and the overflow. */
function drawnBins(view: Locator): Promise<number[]> {
  return view.locator('svg.root_canvas').evaluate((svg) => {
    const { painter } = svg as { painter?: { getMainPainter(): { getHisto(): { fArray: Float64Array } } | null } };
    return [...(painter?.getMainPainter()?.getHisto().fArray ?? [])];
  });
}

function total(counts: number[]): number {
  return counts.reduce((sum, count) => sum + count, 0);
}

/**
 * Test the dataset view, and return the URLs of the files that it has read. The notebook must be connected to the
 * cluster "local". This closes the live panels, and first empties the cache.
 */
export async function testDatasetView(page: IJupyterLabPageFixture, ui: HepdeckUi, tour: Tour): Promise<ServedUrls> {
  const tab = (name: string) => page.getByRole('tabpanel', { name });
  let view = tab('Dataset View');
  const button = (name: string) => view.getByRole('button', { name, exact: true });
  const field = (name: string) => view.getByLabel(name, { exact: true });
  const rows = (grid: string) => view.getByRole('grid', { name: grid }).getByRole('rowgroup').getByRole('row');
  const requested: string[] = [];
  page.on('request', (request) => requested.push(`${request.url()} ${request.method()}`));

  await page.evaluate(() =>
    [...window.jupyterapp.shell.widgets('main')]
      .filter((widget) => widget.hasClass('hepdeck-Monitor'))
      .forEach((panel) => panel.close()),
  );
  const urls = JSON.parse(await tour.execute(SERVE)) as ServedUrls;

  await test.step('a messy list shows its columns', async () => {
    await page.evaluate(async () => {
      await window.jupyterapp.commands.execute('launcher:create');
    });
    await page.locator('.jp-LauncherCard:visible').filter({ hasText: 'Dataset View' }).press('Enter');
    await ui.screenshot('dataset-empty');
    await field('Files').fill(`${MARKUP}.root`);
    await field('Files').press('Shift+Enter');
    await expect(view.getByRole('alert')).toContainText(`${MARKUP}.root: there is no such file`);

    await field('Files').fill(`\ufeff# signal\r\n[\r\n  "${urls[0]}",\r\n\r\n'${urls[1]}', ${urls[2]}\r\n${urls[0]}]`);
    await button('Open').press('Enter');
    await expect(view).toContainText('3 files · 1 repeat left out · nothing cached');
    await expect(rows('Columns').filter({ hasText: 'Muon_pt' })).toContainText(/float\[\].* kB0%/);
    await view.getByRole('grid').press('ArrowDown');
    await page.keyboard.press('Enter');
    await expect(field('Column or expression')).toHaveValue('Muon_pt');
  });

  await test.step('a typo is named', async () => {
    await field('Filter').fill(`nMuon == 2 ${MARKUP}`);
    await field('Filter').press('Enter');
    await expect(view.getByRole('alert')).toContainText(MARKUP);
    await ui.screenshot('dataset-failed');
  });

  const drawn = await test.step('a plot finds its own range', async () => {
    await field('Column or expression').fill(EXPRESSION);
    await field('Filter').fill('nMuon == 2');
    await field('Filter').press('Enter');
    await expect(view).toContainText('Done: 3 of 3 files · 90,000 entries');
    await expect(view.locator('figcaption code')).toHaveText(`${EXPRESSION} where nMuon == 2`);
    await expect(rows('Columns').filter({ hasText: 'Muon_pt' })).toContainText('100%');
    const inRange = await view.locator('figcaption dd').first().innerText();
    await expect.poll(async () => total((await drawnBins(view)).slice(1, -1))).toBe(Number(inRange.replace(',', '')));
    await ui.screenshot('dataset-done');
    await ui.expectAccessible();
    return drawnBins(view);
  });

  await test.step('the page, the copied code and local RDataFrame agree', async () => {
    await button('Copy to notebook').press('Enter');
    await expect(tour.activeCell).toContainText('hepdeck.connect("local")');
    await tour.run();
    await tour.finished();
    expect(JSON.parse(await tour.execute(LOCAL))).toEqual([drawn, drawn]);
    expect(drawn.filter(Boolean).length).toBeGreaterThan(30);
  });

  await test.step('a click on the column mu-pt plots it and no difference, with its NaNs apart', async () => {
    await tour.execute(TRICKY);
    await page.evaluate(() =>
      window.jupyterapp.commands.execute('docmanager:open', { path: 'tricky.root' }).then(() => null),
    );
    view = tab('tricky.root');
    await rows('Columns').filter({ hasText: 'mu-pt' }).click();
    await button('Plot').click();
    await expect(view).toContainText('Done: 1 of 1 file');
    await expect(view.locator('figcaption dl')).toContainText('In range3Below0Above0Not a number1Mean in range0.36');
    await ui.screenshot('dataset-nan');
    await page.evaluate(() => window.jupyterapp.shell.currentWidget?.close());
    view = tab('Dataset View');
  });

  await test.step('an index past the end gives no values, but the filter to add', async () => {
    await ui.show('Dataset View');
    await field('Column or expression').fill('Muon_pt[2]');
    await field('Filter').fill('');
    await field('Filter').press('Enter');
    await expect(view.getByRole('alert')).toContainText(/"Muon_pt\[2\]" reads element 2 .* in entry \d+ of root:/);
    await expect(view.getByRole('figure')).toHaveCount(0);
    await ui.screenshot('dataset-past-end');
    await button('Add it and plot').press('Enter');
    await expect(field('Filter')).toHaveValue('Muon_pt.size() > 2');
    await expect(view).toContainText('Done: 3 of 3 files');
    await expect(view.locator('figcaption code')).toHaveText('Muon_pt[2] where Muon_pt.size() > 2');
  });

  await test.step('a plot fills in as chunks finish, and Cancel keeps that part', async () => {
    await field('Column or expression').fill('nMuon');
    await field('From').fill('0');
    await field('To').fill('8');
    await field('Filter').fill(STALLING);
    await field('Filter').press('Enter');
    await expect(view).toContainText('1 of 3 files');
    await expect.poll(async () => total(await drawnBins(view))).toBe(30_000);
    await ui.screenshot('dataset-busy');
    await button('Cancel').press('Enter');
    await expect(view).toContainText('holds only a part of the dataset');
  });

  await test.step('a file from the file browser is not downloaded', async () => {
    await page.sidebar.openTab('filebrowser');
    await page.evaluate(() => window.jupyterapp.commands.execute('filebrowser:refresh'));
    await page.locator('.jp-DirListing-item').filter({ hasText: 'mine [1].root' }).dblclick();
    await expect(tab('mine [1].root')).toContainText('30,000 entries');
    expect(requested.filter((url) => /mine.*(content=1|hash=1|checkpoints.* POST)/.test(url))).toEqual([]);
  });

  await test.step('a restored list that has lost a query is not opened as if it were the same', async () => {
    const open = async (id: string, state: Record<string, string>) => {
      await page.evaluate((args) => window.jupyterapp.commands.execute('hepdeck:open-dataset', args).then(() => null), {
        id,
        state,
      });
      view = page.locator(`#${id}`);
    };
    /** Close a tab, and return the state from which JupyterLab would restore it. */
    const close = (id: string) =>
      page.evaluate((id) => {
        const widget = [...window.jupyterapp.shell.widgets('main')].find((each) => each.id === id);
        widget?.close();
        return (widget as unknown as { state: Record<string, string> }).state;
      }, id);
    await open('with-query', { text: `${urls[0]}?authz=secret` });
    await expect(view).toContainText('30,000 entries');
    await open('restored', await close('with-query'));
    await expect(field('Files')).toHaveValue(/^# Queries and passwords are left out.*\n[^?]*$/);
    await expect(view).toContainText('press Open');
    await close('restored');
  });

  expect(requested.filter((url) => /^(?!http:\/\/127\.0\.0\.1:|data:|blob:)/.test(url))).toEqual([]);
  return urls;
}

/** Test what `testDatasetView` has left open, once the page has been reloaded. */
export async function testRestoredDatasetView(page: IJupyterLabPageFixture, ui: HepdeckUi): Promise<void> {
  await test.step('the dataset view comes back after a reload, and fits a narrow window', async () => {
    await ui.show('Dataset View');
    const view = page.getByRole('tabpanel', { name: 'Dataset View' });
    await expect(view.getByLabel('Filter', { exact: true })).toHaveValue(STALLING);
    await expect.poll(async () => total(await drawnBins(view))).toBe(30_000);
    const size = page.viewportSize() ?? { width: 0, height: 0 };
    await page.setViewportSize({ ...size, width: 640 });
    await expect
      .poll(() => view.evaluate((node) => node.clientWidth < 400 && node.scrollWidth <= node.clientWidth))
      .toBe(true);
    await ui.screenshot('dataset-narrow');
    await page.setViewportSize(size);
  });
}
