/** The facility under a real JupyterHub, with an admin and two users. */

import { AxeBuilder } from '@axe-core/playwright';
import { expect } from '@playwright/test';

import { kernelOf, signIn, test } from '../support/facility-site';

const MARKUP = '<img src=x onerror=alert(1)>';

const START = `
import json, hepdeck
cluster = hepdeck.start(workers=1, cache="shared")
def analyse(name):
    pairs = cluster.RDataFrame(hepdeck.dataset(name), reuse=False).Filter("nMuon == 2").Count().GetValue()
    print(json.dumps({"pairs": pairs, **cluster.last_run.model_dump()}))
`;

const FILL = `
import os, pathlib, subprocess
from hepdeck_backends.state import named_caches
from hepdeck_cache import plugin
for name in ("xcache", "bucket"):
    through = os.environ | plugin.environment(named_caches.choose(name, None), pathlib.Path("counters").absolute())
    for url in urls:
        subprocess.run(["xrdcp", "-sf", url, "/dev/null"], env=through, check=True)
`;
const HELD = `
print(json.dumps({name: sorted(urls.index(file.url) for file in hepdeck.cache(name).files()) for name in ("xcache", "bucket")}))
`;

async function analyse(execute: (code: string) => Promise<string>, dataset: string): Promise<Record<string, number>> {
  const printed = await execute(`analyse("${dataset}")`);
  expect(printed).toContain('"pairs"');
  return JSON.parse(printed.slice(printed.indexOf('{"pairs"'))) as Record<string, number>;
}

test('two users share a cache, which an admin manages', async ({ browser, site }, testInfo) => {
  const admin = await signIn(browser, site, 'admin', '/services/hepdeck/');
  const dialog = admin.getByRole('dialog');
  const press = (name: string) => admin.getByRole('button', { name, exact: true }).last().click();
  const visit = (name: string) => admin.getByRole('navigation').getByRole('link', { name }).click();
  const rows = (name: string) => admin.getByRole('table', { name, exact: true }).locator('tbody tr');

  async function checkPage(name: string, page = admin): Promise<void> {
    if (process.env.HEPDECK_SCREENSHOTS) {
      await page.screenshot({ path: testInfo.outputPath(`${name}.png`), fullPage: true });
    }
    if (page === admin) {
      const { violations } = await new AxeBuilder({ page })
        .setLegacyMode()
        .options({ resultTypes: ['violations'] })
        .analyze();
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${name}, ${id}: ${html}`))).toEqual([]);
    }
  }

  async function job(verb: string, preview: RegExp, fill?: () => Promise<unknown>): Promise<void> {
    await dialog.getByRole('heading').waitFor();
    await fill?.();
    await press('Preview');
    await expect(dialog).toContainText(preview);
    await checkPage(`preview-${verb}`);
    await press(verb);
    await expect(admin.locator('[data-field=State]')).toContainText('Done');
  }

  async function onDataset(name: string, verb: string, preview: RegExp): Promise<void> {
    await visit('Datasets');
    await admin.getByRole('link', { name, exact: true }).click();
    await press(`${verb}…`);
    await job(verb, preview, () => expect(dialog.getByLabel('Cache', { exact: true })).toHaveValue('shared'));
  }

  await test.step('the admin sees every kind of cache, and imports two datasets', async () => {
    for (const cache of ['shared', 'xcache', 'bucket']) {
      await expect(rows(`Tiers of ${cache}`)).toContainText('Reachable');
    }
    await visit('Datasets');
    await press('Import…');
    const samples = (files: string[]) => ({ files, treename: 'Events', metadata: { xs: 1.5 } });
    await dialog
      .getByLabel('A list of files')
      .fill(JSON.stringify({ early: samples(site.files.slice(0, 2)), late: samples(site.files.slice(2)) }));
    await dialog.getByLabel('Description').fill(MARKUP);
    await press('Check');
    await expect(dialog).toContainText('Adds early, with 2 files. Adds late, with 2 files.');
    await checkPage('import');
    await press('Import');
    await expect(rows('Datasets')).toHaveText([/early<img.*0 of 2/, /late.*0 of 2/]);
  });

  const [first, second] = await Promise.all([
    signIn(browser, site, 'user-a', '/'),
    signIn(browser, site, 'user-b', '/'),
  ]);
  const [asFirst, asSecond] = await Promise.all([kernelOf(first), kernelOf(second)]);
  expect(await Promise.all([asFirst(START), asSecond(START)])).toEqual(['', '']);

  const cold = await test.step('user A runs an analysis, and the admin sees its cluster and its files', async () => {
    const run = await analyse(asFirst, 'early');
    expect(run.bytes_from_origin).toBeGreaterThan(10_000);
    await analyse(asFirst, 'late');
    await visit('Clusters');
    await expect(rows('Clusters').filter({ hasText: 'user-a' })).toContainText(/Running1 of 1/);
    await expect(rows('Runs')).toHaveText([/of user-aDone/, /of user-aDone/]);
    await checkPage('clusters');
    await visit('Contents');
    await expect(rows('Cached files').filter({ hasText: 'Used by user-a' })).toHaveCount(4);
    await admin.getByRole('button', { name: site.files[0] }).click();
    await expect(admin.getByRole('grid').getByRole('row').filter({ hasText: 'nMuon' })).toContainText('100%');
    await expect(admin.getByRole('grid').getByRole('row').filter({ hasText: 'Muon_pt' })).toContainText('No entry');
    await checkPage('contents');
    return run;
  });

  await test.step('user B sees that it is warm, and runs from the cache', async () => {
    await second.locator('.jp-LauncherCard').filter({ hasText: 'Dataset View' }).click();
    const early = second.getByRole('list', { name: 'Registered datasets' }).getByRole('listitem').first();
    await expect(early).toContainText(/early2 of 2 files cached.* in shared/);
    await checkPage('lab-register', second);
    await early.getByRole('button').click();
    await expect(second.getByRole('grid', { name: 'Columns' })).toContainText('Muon_pt');
    expect(await analyse(asSecond, 'early')).toMatchObject({ pairs: cold.pairs, bytes_from_origin: 0 });
  });

  await test.step('user B sees no run of another, and no page of the admin', async () => {
    const page = await second.context().newPage();
    await page.goto(`${site.url}/services/hepdeck/#clusters`);
    await expect(page.getByRole('table', { name: 'Runs' }).locator('tbody tr')).toHaveText([/of user-b/]);
    await expect(page.getByRole('main')).not.toContainText('user-a');
    await expect(page.getByRole('navigation')).not.toContainText('Contents');
    await page.close();
  });

  await test.step('a request with the admin’s cookies, but not from the page, changes nothing', async () => {
    const data = { kind: 'user', name: 'user-b', size: '1TB' };
    expect([401, 403]).toContain(
      (await admin.request.put(`${site.url}/services/hepdeck/api/quotas`, { data })).status(),
    );
    await visit('Quotas');
    await expect(admin.getByRole('main')).toContainText('No quotas yet');
    await press('Set a quota…');
    await dialog.getByLabel('For a', { exact: true }).selectOption('group');
    await dialog.getByLabel('Name').fill('top');
    await dialog.getByLabel('Size').fill('2GB');
    await press('Set');
    await expect(rows('Quotas')).toHaveText([/topgroup0 B of 2 GB/]);
    await checkPage('quotas');
  });

  await test.step('the admin pins one dataset and evicts the other, and the next runs confirm it', async () => {
    await onDataset('early', 'Pin', /2 files in shared/);
    await onDataset('late', 'Evict', /2 files in shared.*would be freed/);
    await checkPage('job');
    await visit('Overview');
    await admin.getByRole('region', { name: 'shared' }).getByRole('link', { name: 'Contents' }).click();
    await press('Evict all…');
    await press('Preview');
    await expect(dialog).toContainText(/nothing to do.*2 files are pinned/);
    await press('Cancel');
    expect(await analyse(asSecond, 'early')).toMatchObject({ pairs: cold.pairs, bytes_from_origin: 0 });
    expect((await analyse(asSecond, 'late')).bytes_from_origin).toBeGreaterThan(10_000);
  });

  await test.step('user A pins from Python and on the page, within the quota, and cannot undo the admin’s pins', async () => {
    const [early = '', , late = '', other = ''] = site.files;
    expect(await asFirst(`hepdeck.cache("shared").pin("${late}")`)).toContain('do not have a quota');
    const pinned = `print(len(hepdeck.cache("shared").pin("${late}", group="top")))`;
    expect(await asFirst(`${pinned}; print(hepdeck.cache("shared").unpin("${early}"))`)).toBe('1\n[]\n');
    // The page takes a file's size from the index, so a scan must have seen what the last run fetched.
    await visit('Contents');
    await expect(rows('Cached files').filter({ hasText: other })).toHaveCount(1);
    const page = await first.context().newPage();
    await page.goto(`${site.url}/services/hepdeck/#pins`);
    const pins = page.getByRole('table', { name: 'Pins' }).locator('tbody tr');
    await page.getByRole('button', { name: 'Pin files…' }).click();
    await page.getByLabel('Cache', { exact: true }).selectOption('shared');
    await page.getByRole('dialog').getByLabel('Files').fill(`["${other}"]`);
    await page.getByLabel('On the quota of', { exact: true }).selectOption('top');
    await page.getByRole('button', { name: 'Preview' }).click();
    await page.getByRole('button', { name: 'Pin', exact: true }).click();
    await expect(page.locator('[data-field=State]')).toContainText('Done');
    await page.getByRole('link', { name: 'Pins' }).click();
    await expect(pins).toHaveText([/user-aOn the quota of top/, /user-aOn the quota of top/]);
    await visit('Pins');
    await expect(rows('Pins')).toHaveText([/admin/, /admin/, /user-a/, /user-a/]);
    await checkPage('pins');
    await pins.first().getByRole('button', { name: 'Unpin…' }).click();
    await page.getByRole('button', { name: 'Preview' }).click();
    await page.getByRole('button', { name: 'Unpin', exact: true }).click();
    await expect(page.locator('[data-field=State]')).toContainText('Done');
    const held = 'print(sorted(file.url for file in hepdeck.cache("shared").files() if not file.pinned))';
    expect(await asFirst(held)).toBe(`['${late}']\n`);
    await expect(page.getByRole('link', { name: 'Sign out' })).toHaveAttribute('href', '/hub/logout');
    await page.close();
  });

  await test.step('the admin stops a cluster, and its owner is told who and why', async () => {
    await visit('Clusters');
    await rows('Clusters').filter({ hasText: 'user-a' }).getByRole('button', { name: 'Stop…' }).click();
    await dialog.getByLabel('Reason').fill(`Maintenance ${MARKUP}`);
    await press('Stop');
    const message = `admin, an admin of the facility, stopped it: Maintenance ${MARKUP}`;
    await expect(first.locator('.jp-toast-message').filter({ hasText: 'has ended' })).toContainText(message);
    expect(await asFirst('analyse("early")')).toContain(message);
    await expect(rows('Clusters')).toHaveText([/user-b/]);
  });

  await test.step('the other pages show what happened', async () => {
    await visit('Audit log');
    await expect(admin.getByRole('table', { name: 'Audit log' })).toContainText(
      /stop cluster.*evict done.*pin done.*set quota.*register dataset/,
    );
    const eviction = rows('Audit log').filter({ hasText: 'evict done' });
    await eviction.getByText('2 files').click();
    await expect(eviction).toContainText(site.files[2] ?? '');
    await checkPage('audit');
    await eviction.getByRole('link').click();
    await expect(admin.getByRole('heading', { level: 1 })).toContainText('evict in shared');
    await visit('Capacity');
    await admin.getByLabel('Cache', { exact: true }).selectOption('shared');
    await expect(rows('Capacities').filter({ hasText: 'as now' })).toContainText(/1 GB \(as now\)\d\d\.\d%/);
    await checkPage('capacity');
    await visit('Popularity');
    await expect(rows('Popular files').first()).toContainText('user-b, user-a3');
    await checkPage('popularity');
    await visit('Jobs');
    await expect(rows('Jobs')).toHaveCount(5);
    await checkPage('jobs');
    await visit('Datasets');
    await expect(rows('Datasets')).toHaveText([/2 of 2/, /2 of 2/]);
    await checkPage('datasets');
    await admin.getByRole('link', { name: 'early' }).click();
    await expect(rows('Caches')).toContainText('shared22');
    await press('Keep warm…');
    await dialog.getByLabel('From').selectOption('22');
    await dialog.getByLabel('Until').selectOption('6');
    await checkPage('keep-warm');
    await press('Save');
    await expect(admin.getByRole('region', { name: 'Kept warm' })).toContainText(/shared.*50 MB\/s.*22:00 to 6:00/);
    await checkPage('dataset');
    await press('Stop');
    await expect(admin.getByRole('region', { name: 'Kept warm' })).toContainText('only when a run needs it');
    await visit('Overview');
    await expect(admin.getByRole('region', { name: 'shared' }).locator('[data-field="Hit rate"]')).toContainText(
      /[1-9]\d\.\d%/,
    );
    await expect(admin.getByRole('img', { name: 'Traffic an hour over time' })).toHaveCount(2);
    await checkPage('overview');
    await expect(admin.locator('img[src=x]')).toHaveCount(0);
  });

  const files = rows('Cached files');
  const row = (file: number, cache: string) => admin.getByLabel(`Tick ${site.files[file] ?? ''} in ${cache}`);
  const held = async () => JSON.parse(await asSecond(HELD)) as unknown;

  await test.step('of a file in three caches, only the ticked copy goes', async () => {
    expect(await asSecond(`urls = ${JSON.stringify(site.files)}${FILL}`)).toBe('');
    await visit('Contents');
    await expect(files).toHaveCount(12);
    await row(2, 'xcache').check();
    await expect(admin.getByRole('button', { name: 'Pin 1 ticked…', exact: true })).toHaveCount(0);
    await expect(admin.getByRole('checkbox', { checked: true })).toHaveCount(1);
    await press('Evict 1 ticked…');
    await job('Evict', /1 file in xcache/);
    expect(await held()).toEqual({ xcache: [0, 1, 3], bucket: [0, 1, 2, 3] });
  });

  await test.step('ticked rows of two caches go from each, and not before the preview is confirmed', async () => {
    await visit('Contents');
    await row(0, 'xcache').check();
    await row(1, 'bucket').check();
    await checkPage('ticked');
    await press('Evict 2 ticked…');
    await dialog.getByRole('button', { name: 'Preview' }).press('Enter');
    await expect(dialog).toContainText(/1 file in xcache.*1 file in bucket/);
    await expect(dialog.getByRole('heading')).toBeFocused();
    await checkPage('preview-two');
    await press('Evict');
    await expect(rows('Jobs').filter({ hasText: /1 ticked file.*Done/ })).toHaveCount(3);
    expect(await held()).toEqual({ xcache: [1, 3], bucket: [0, 2, 3] });
  });

  await test.step('a ticked row that a search or a menu hides stays', async () => {
    await visit('Contents');
    await row(0, 'bucket').check();
    await admin.getByLabel('Search files').fill(site.files[3] ?? '');
    await expect(files).toHaveCount(3);
    await row(3, 'xcache').check();
    await admin.getByLabel('Cache', { exact: true }).selectOption('bucket');
    await expect(files).toHaveCount(1);
    await admin.reload();
    await expect(admin.getByLabel('Search files')).toHaveValue(site.files[3] ?? '');
    await expect(files).toHaveCount(1);
    await press('Evict matches…');
    await job('Evict', /1 file in bucket/);
    expect(await held()).toEqual({ xcache: [1, 3], bucket: [0, 2] });
  });

  await test.step('with no row ticked and no cache chosen, the dialog presumes none', async () => {
    await visit('Contents');
    await press('Evict all…');
    await expect(dialog.getByLabel('Cache', { exact: true })).toContainText('bucket');
    await expect(dialog.getByRole('button', { name: 'Preview' })).toBeDisabled();
  });

  await test.step('user A starts from the columns that user B has made, and the admin sees and evicts those', async () => {
    await press('Cancel');
    const pairs = 'cluster.RDataFrame(hepdeck.dataset("early")).Filter("nMuon == 2")';
    const read = 'print(cluster.last_run.bytes_from_origin + cluster.last_run.bytes_from_cache)';
    const [made] = await Promise.all([asSecond(`print(${pairs}.Count().GetValue())`), asFirst(START)]);
    expect(made).toBe(`${cold.pairs}\n`);
    const sum = `print(${pairs}.Define("half", "nMuon / 2").Sum("half").GetValue())`;
    expect(await asFirst(`${sum}; ${read}`)).toBe(`${cold.pairs}.0\n0\n`);
    await visit('Datasets');
    await admin.getByRole('link', { name: 'early' }).click();
    await expect(rows('Shared columns')).toContainText(/columns.*\d m?s/);
    await checkPage('shared-columns');
    await press('Evict…');
    await job('Evict', /2 files in columns/, () => dialog.getByLabel('Cache', { exact: true }).selectOption('columns'));
    expect(await asFirst('print(list(hepdeck.cache("columns").files()))')).toBe('[]\n');
  });
});
