/** The facility under a JupyterHub whose users are separate Unix accounts, with an agent beside the app's own. */

import { expect } from '@playwright/test';
import { execFileSync } from 'node:child_process';

import { kernelOf, signIn, test } from '../support/facility-site';

const START = `
import hepdeck, os
cluster = hepdeck.start(workers=1, cache="off")
def show(result):
    print(int(result.GetValue()), cluster.last_run.bytes_from_origin > 0)
def pairs(name):
    return cluster.RDataFrame(hepdeck.dataset(name)).Filter("nMuon == 2")
print(os.getuid())
`;
const HALVES = '.Define("half", "nMuon / 2").Sum("half")';

const HELD = `
import json, sys, hepdeck
cache = hepdeck.cache(sys.argv[1])
files = [(file.pinned, cache.coverage(file.url, "Muon_pt").share) for file in cache.files() if file.bytes_cached]
print(json.dumps(files))
`;

// Traffic in one of the five periods after another. It takes the place of the cache's own.
const SEED = `
import sqlite3, sys, time
from hepdeck_server.facility.caches import history
with sqlite3.connect(sys.argv[1], timeout=30) as db:
    (tier,) = db.execute("SELECT id FROM tiers WHERE cache = 'ssd'").fetchone()
    db.execute("DELETE FROM samples WHERE tier = ?", (tier,))
    for hours, saved in ((0.5, 1), (6, 2), (72, 4), (480, 8), (4800, 16)):
        history.add_traffic(db, tier, time.time() - 3600 * hours, saved * 10**12, 10**12)
`;
const TILES = {
  'Last hour': ['50.0%', '1 TB', '1 TB'],
  'Last 12 hours': ['60.0%', '3 TB', '2 TB'],
  'Last week': ['70.0%', '7 TB', '3 TB'],
  'Last 30 days': ['78.9%', '15 TB', '4 TB'],
  'Last year': ['86.1%', '31 TB', '5 TB'],
};

test.use({ hasAccounts: true });

test('a group computes once, and the admin’s jobs do what they say in every kind of cache', async ({
  browser,
  site,
}) => {
  test.setTimeout(1_200_000);
  const python = (code: string, argument: string) =>
    execFileSync('python', ['-c', code, argument], { env: { ...process.env, ...site.variables }, encoding: 'utf8' });
  const admin = await signIn(browser, site, 'admin', '/services/hepdeck/');
  const dialog = admin.getByRole('dialog');
  const press = (name: string) => admin.getByRole('button', { name, exact: true }).last().click();

  async function openDataset(name: string): Promise<void> {
    await admin.getByRole('navigation').getByRole('link', { name: 'Datasets' }).click();
    await admin.getByRole('link', { name, exact: true }).click();
  }

  async function job(verb: string, cache: string, fill?: () => Promise<unknown>): Promise<void> {
    await openDataset('early');
    await press(`${verb}…`);
    await dialog.getByLabel('Cache', { exact: true }).selectOption(cache);
    await fill?.();
    await press('Preview');
    await expect(dialog).toContainText(`2 files in ${cache}`);
    await press(verb);
    await expect(admin.locator('[data-field=State]')).toContainText(/Done|Failed/);
    await expect(admin.getByRole('main')).toContainText('Failed0');
  }

  await admin.getByRole('link', { name: 'Datasets' }).click();
  await press('Import…');
  const samples = (files: string[]) => ({ files, treename: 'Events' });
  await dialog
    .getByLabel('A list of files')
    .fill(JSON.stringify({ early: samples(site.files.slice(0, 2)), late: samples(site.files.slice(2)) }));
  await press('Check');
  await press('Import');

  await test.step('a member starts from another’s columns; an outsider, and one whom the origin refuses, do not', async () => {
    const kernel = async (name: string) => kernelOf(await signIn(browser, site, name, '/'));
    const [asMaker, asMember, asOutsider] = await Promise.all([kernel('user-a'), kernel('user-b'), kernel('user-c')]);
    const accounts = await Promise.all([asMaker(START), asMember(START), asOutsider(START)]);
    expect(accounts).toEqual(['1\n', '2\n', '65534\n']);
    const [count = '', fromOrigin] = (await asMaker('show(pairs("early").Count())')).split(' ');
    expect([Number(count) > 100_000, fromOrigin]).toEqual([true, 'True\n']);
    expect(await asMaker('show(pairs("late").Count())')).toMatch(/^\d+ True/);

    expect(await asMember(`show(pairs("early")${HALVES})`)).toBe(`${count} False\n`);
    expect(await asOutsider(`show(pairs("early")${HALVES})`)).toBe(`${count} True\n`);
    expect(await asOutsider('print(list(hepdeck.cache("columns").files()))')).toContain('Permission denied');
    const partlyRefused = `cluster.RDataFrame("Events", ${JSON.stringify(site.files)}).Filter("nMuon == 2").Count()`;
    expect(await asMember(`show(${partlyRefused})`)).toMatch(/part-0[23].root.*permission denied/);

    const shared = admin.getByRole('table', { name: 'Shared columns' });
    await openDataset('early');
    await expect(shared).toContainText('columnsuser-auser-b');
    await openDataset('late');
    await expect(shared).toContainText('columnsuser-a–');
    await Promise.all([asMaker, asMember, asOutsider].map((run) => run('cluster.stop()')));
  });

  for (const cache of ['ssd', 'shared', 'bucket', 'xcache']) {
    await test.step(`warm, pin, verify and evict in ${cache}`, async () => {
      const held = () => JSON.parse(python(HELD, cache)) as unknown;
      const both = (isPinned: boolean) => [0, 1].map(() => [isPinned, 1]);
      await job('Warm', cache, () => dialog.getByLabel('Columns').fill('Muon_pt'));
      await expect.poll(held).toEqual(both(false));
      if (cache === 'xcache') {
        await openDataset('early');
        await press('Pin…');
        await expect(dialog.getByLabel('Cache', { exact: true })).toHaveText('Choose onebucketsharedssd');
        await press('Cancel');
      } else {
        await job('Pin', cache);
        expect(held()).toEqual(both(true));
      }
      await job('Verify', cache);
      await expect(admin.locator('[data-field=Bytes]')).toContainText(/[kM]B/);
      await job('Evict', cache, () => dialog.getByLabel('Pinned files too').check());
      expect(held()).toEqual([]);
    });
  }

  await test.step('verify and evict the shared columns', async () => {
    await job('Verify', 'columns');
    await job('Evict', 'columns');
    const listed = 'import sys, hepdeck; print(*sorted(file.url for file in hepdeck.cache(sys.argv[1]).files()))';
    expect(python(listed, 'columns').trim()).toBe(site.files.slice(2).join(' '));
  });

  await test.step('the tiles of a seeded history are its sums, for every period', async () => {
    python(SEED, `${site.folder}/facility/facility.sqlite`);
    await admin.getByRole('link', { name: 'Overview' }).click();
    const card = admin.getByRole('region', { name: 'ssd' });
    await expect(card).toContainText('journal on node1');
    for (const [label, figures] of Object.entries(TILES)) {
      await admin.getByLabel('Period', { exact: true }).selectOption({ label });
      await expect(card.locator('.hepdeck-Tiles dd')).toHaveText(figures);
    }
  });
});
