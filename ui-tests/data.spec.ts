import AxeBuilder from '@axe-core/playwright';
import { expect, type Locator } from '@playwright/test';

import { test } from './fixtures';
import { Tour } from './notebook';

const MARKUP = '<img src=x onerror=alert(1)>';
const EXPRESSION = String.raw`Muon_pt[Muon_eta > 0] /* "\n" '${MARKUP} */`;

// The slow link gives the page time to show a run before it ends.
const SERVE = `
import json, pathlib, shutil
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.origin import Origin
from hepdeck_testbed.relay import Relay
paths = dimuon_files(3, 30_000, directory=pathlib.Path("served").absolute())
shutil.copy(paths[0], "mine [1].root")
paths[2] = paths[2].rename(paths[2].with_name(${JSON.stringify(`${MARKUP}.root`)}))
origin = Origin(paths[0].parent, writable=False)
origin.start()
relay = Relay(origin, 0.002, 6e5)
relay.start()
print(json.dumps([relay.url(path.name) for path in paths]))
`;

const LOCAL = `
local = ROOT.RDataFrame("Events", list(map(str, paths))).Filter("nMuon == 2").Define("v", "Muon_pt[Muon_eta > 0]")
axis = histogram.GetXaxis()
local = local.Histo1D(("local", "", axis.GetNbins(), axis.GetXmin(), axis.GetXmax()), "v").GetValue()
print(json.dumps([[each.GetBinContent(i) for i in range(each.GetNcells())] for each in (local, histogram)]))
`;

/** The bins as JSROOT holds them, with the underflow and the overflow. */
function drawnBins(view: Locator): Promise<number[]> {
  return view.locator('svg.root_canvas').evaluate((svg) => {
    const { painter } = svg as unknown as { painter: { getMainPainter(): { getHisto(): { fArray: Float64Array } } } };
    return [...painter.getMainPainter().getHisto().fArray];
  });
}

test('a pasted list is plotted and copied, and its cache inspected, warmed, pinned and evicted', async ({
  page,
  deck,
  server,
}) => {
  const tour = new Tour(page);
  const tab = (name: string) => page.getByRole('tabpanel', { name });
  let view = tab('Dataset View');
  const button = (name: string) => view.getByRole('button', { name, exact: true });
  const field = (name: string) => view.getByLabel(name, { exact: true });
  const rows = (grid: string) => view.getByRole('grid', { name: grid }).getByRole('rowgroup').getByRole('row');
  const confirm = (name: string) => deck.dialog.getByRole('button', { name, exact: true }).press('Enter');
  const requested: string[] = [];
  page.on('request', (request) => requested.push(request.url()));

  async function look(name: string): Promise<void> {
    await deck.screenshot(name);
    const axe = new AxeBuilder({ page }).include('.hepdeck-DataView').include('.hepdeck-Confirm').setLegacyMode();
    const serious = (await axe.analyze()).violations.filter(({ impact }) => /serious|critical/.test(impact ?? ''));
    expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
    await expect(page.locator('img[src=x]')).toHaveCount(0);
  }

  await page.request.post(`${server.url}/hepdeck/api/clusters`, {
    data: { backend: 'local', options: { workers: 1 } },
  });
  await tour.open();
  const urls = JSON.parse(await tour.execute(SERVE)) as [string, string, string];

  await test.step('a messy list shows its columns', async () => {
    await page.evaluate(async () => void (await window.jupyterapp.commands.execute('launcher:create')));
    await page.locator('.jp-LauncherCard:visible').filter({ hasText: 'Dataset View' }).press('Enter');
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

  const drawn = await test.step('a typo is named, and the next plot fills in', async () => {
    await field('Filter').fill(`nMuon == 2 ${MARKUP}`);
    await field('Filter').press('Enter');
    await expect(view.getByRole('alert')).toContainText(MARKUP);
    await look('dataset-failed');

    await field('Column or expression').fill(EXPRESSION);
    await field('Filter').fill('nMuon == 2');
    await field('Filter').press('Enter');
    await expect(view.locator(':has(> [data-state=running]) svg.root_canvas')).toBeVisible();
    await expect(view).toContainText('Done: 3 of 3 files · 90,000 entries');
    await expect(view.locator('figcaption code')).toHaveText(`${EXPRESSION} where nMuon == 2`);
    await expect(rows('Columns').filter({ hasText: 'Muon_pt' })).toContainText('100%');
    await look('dataset-done');

    await page.reload();
    await expect(view).toContainText('Done: 3 of 3 files');
    await expect(field('Filter')).toHaveValue('nMuon == 2');
    await expect(view.locator('svg.root_canvas text').first()).toBeVisible();
    expect(requested.filter((url) => /^(?!http:\/\/127\.0\.0\.1:|data:|blob:)/.test(url))).toEqual([]);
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

  await test.step('a file from the file browser is not downloaded', async () => {
    await page.locator('.jp-DirListing-item').filter({ hasText: 'mine [1].root' }).dblclick();
    await expect(tab('mine [1].root')).toContainText('30,000 entries');
    expect(requested.filter((url) => /mine.*(content=1|hash=1|checkpoints)/.test(url))).toEqual([]);
  });

  await test.step('the inspector maps a file, and warms more of it', async () => {
    await deck.command('Open Cache Inspector');
    view = tab('Cache Inspector');
    await expect(view.getByRole('list', { name: 'Usage' })).toContainText('3 files');
    await button('File').press('Enter');
    await expect(rows('Cached files').first()).toContainText(/img.src.x.onerror/);
    await view.getByRole('grid', { name: 'Cached files' }).press('End');
    await page.keyboard.press('Enter');
    const phi = rows('Columns').filter({ hasText: 'Muon_phi' });
    await expect(phi.getByRole('img')).toHaveAccessibleName('No entry is cached');

    await button('Warm…').press('Enter');
    await expect(field('Files')).toHaveValue(urls[1]);
    await view.getByRole('textbox', { name: 'Columns', exact: true }).fill('Muon_ph*');
    await page.keyboard.press('Enter');
    await expect(deck.dialog).toContainText('Warm 1 file?');
    await confirm('Warm');
    await expect(view.getByRole('progressbar', { name: 'Warming' })).toBeVisible();
    await expect(phi.getByRole('img')).toHaveAccessibleName('Cached from entry 0 to 30,000');
    await look('inspector');
  });

  await test.step('a pinned file outlasts an eviction', async () => {
    await button('Pin…').press('Enter');
    await confirm('Pin');
    await expect(view.getByRole('img', { name: 'Pinned' })).toHaveCount(1);
    await page.evaluate(() =>
      window.jupyterapp.commands.execute('apputils:change-theme', { theme: 'JupyterLab Dark' }),
    );
    await page.locator('body[data-jp-theme-light=false]:not(:has(#jupyterlab-splash))').waitFor({ state: 'attached' });
    await button('Evict all…').press('Enter');
    await expect(deck.dialog).toContainText(/Evict 2 files\?.*1 pinned file stays/);
    await expect(deck.dialog.getByRole('listitem')).toHaveCount(2);
    await look('evict-dark');
    await confirm('Evict');
    await expect(rows('Cached files')).toHaveCount(1);

    await page.reload();
    await expect(rows('Cached files')).toHaveText([new RegExp(urls[1])]);
    await field('Cache').selectOption({ label: 'Another…' });
    await field('Directory or URL, then Enter').fill('off');
    await page.keyboard.press('Enter');
    await expect(view.getByRole('alert').first()).toContainText('The cache is off');
    await look('inspector-failed-dark');
  });
});
