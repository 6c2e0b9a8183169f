/** What the cache inspector evicts, on a journal that is filled without ROOT. */

import { expect } from '@playwright/test';

import { test } from '../support/fixtures';

const FILL = `
import os, pathlib, subprocess, tempfile
from hepdeck_cache import plugin, spec
from hepdeck_testbed.services.origin import Origin
cache = spec.resolve(None)
spec.prepare(cache)
with tempfile.TemporaryDirectory() as folder, Origin(pathlib.Path(folder)) as origin:
    through = os.environ | plugin.environment(cache, origin.directory / "counters")
    for name in ("alpha.root", "beta.root", "gamma.root", "delta.root"):
        (origin.directory / name).write_bytes(os.urandom(10_000))
        subprocess.run(["xrdcp", "-sf", origin.url(name), "/dev/null"], env=through, check=True)
`;

test('the inspector evicts only rows that its list shows', async ({ page, ui, server }) => {
  server.python('-c', FILL);
  await ui.command('Open Cache Inspector');
  const view = page.getByRole('tabpanel', { name: 'Cache Inspector' });
  const button = (name: string) => view.getByRole('button', { name, exact: true });
  const rows = view.getByRole('grid', { name: 'Cached files' }).getByRole('rowgroup').getByRole('row');
  const row = (name: string) => rows.filter({ hasText: `${name}.root` });
  async function search(text: string, found: number): Promise<void> {
    await view.getByLabel('Search files').fill(text);
    await expect(rows).toHaveCount(found);
  }
  async function evict(label: string, name: string): Promise<void> {
    await button(label).click();
    await expect(ui.dialog).toContainText(/Your private cache.*Stored results and columns stay/);
    await expect(ui.dialog.getByRole('listitem')).toHaveText([new RegExp(`${name}.root.*in journal`)]);
    await ui.screenshot(`evict-${name}`);
    await ui.dialog.getByRole('button', { name: 'Evict' }).click();
    await expect(view).toContainText('No cached file matches');
  }

  await test.step('a ticked row that a search hides stays', async () => {
    await row('alpha').getByRole('checkbox').check();
    await search('beta', 1);
    await expect(button('Evict…')).toBeDisabled();
    await row('beta').getByRole('checkbox').check();
    await evict('Evict…', 'beta');
  });

  await test.step('a chosen row that a search hides stays', async () => {
    await expect(view).toContainText('Evicted 1 file');
    await search('', 3);
    await expect(view).not.toContainText('Evicted');
    await row('alpha').click();
    await search('gamma', 1);
    await expect(button('Evict…')).toBeDisabled();
    await evict('Evict matches…', 'gamma');
  });

  await test.step('no button acts while the list is that of an earlier search', async () => {
    await search('delta', 1);
    await page.route('**/caches/files*', () => undefined);
    await view.getByLabel('Search files').fill('');
    await row('delta').getByRole('checkbox').click();
    await expect(button('Evict all…')).toBeDisabled();
    await expect(button('Evict…')).toBeDisabled();
    await page.unroute('**/caches/files*');
    await button('Refresh').click();
    await expect(rows).toHaveText([/delta/, /alpha/]);
  });

  await test.step('no button acts while the menu names another cache', async () => {
    await view.getByLabel('Cache', { exact: true }).selectOption({ label: 'Another…' });
    await expect(button('Evict all…')).toHaveCount(0);
  });

  await test.step('a mistyped directory is no empty cache', async () => {
    await view.getByLabel('Directory or URL').fill('/no/such/<b>cache');
    await page.keyboard.press('Enter');
    await expect(view.getByRole('alert')).toHaveText(/\/no\/such\/<b>cache is not a directory on this host. Check its/);
    await ui.screenshot('mistyped');
  });
});
