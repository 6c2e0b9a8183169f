/** Test steps for the live panels. They use the feeder's made-up runs, which produce rare states on demand. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect } from '@playwright/test';
import { readFileSync } from 'node:fs';

import { expectFigures, findPixel } from './figures';
import { test } from './fixtures';
import type { Server } from './server';
import type { HepdeckUi } from './ui';

const HTML = '<img src="x">';

/** Test the panels on a cluster that has had no run. Returns a check that they still show all that was fed. */
export async function testPanels(
  page: IJupyterLabPageFixture,
  ui: HepdeckUi,
  server: Server,
  cluster: string,
): Promise<() => Promise<void>> {
  const { runs, tasks, cache, cpu, network, chosenTask } = ui;
  const set = (key: string, value: number | boolean) =>
    page.evaluate(
      async ([key, value]) => {
        const registry = await window.galata.getPlugin('@jupyterlab/apputils-extension:settings');
        await registry?.set('hepdeck:preferences', key, value);
      },
      [key, value] as const,
    );

  await test.step('one command lays the panels out beside the notebook', async () => {
    await ui.command('Lay Out Live Panels');
    await expect(runs).toContainText('No runs yet');
    await expect(tasks).toContainText('No tasks');
    await expect(cache).toContainText('Nothing read');
    await expect(cpu).toContainText('No worker has reported');
    await expect(page.locator('.jp-NotebookPanel')).toBeVisible();
    await ui.screenshot('empty');
  });

  await set('longRunSeconds', 2.5);
  const fed = [];
  for await (const run of server.feed(cluster, 20, 'cold:60:3', 'warm:60:1', 'failed:60:3')) {
    fed.push(run);
  }
  const [cold, warm, failed] = fed;
  if (!cold || !warm || !failed) {
    throw new Error('The feeder failed.');
  }

  async function expectHistory(): Promise<void> {
    await ui.inHistory(() => expect(ui.history).toHaveCount(3));
    await expect(tasks).toContainText('179 done');
    await expect.poll(() => findPixel(tasks, '--hepdeck-cache-color')).toBeDefined();
    await expect.poll(() => findPixel(tasks, '--hepdeck-origin-color')).toBeDefined();
  }

  await test.step('the end of a long run gives a notification, and HTML stays text', async () => {
    await expect(ui.notices.filter({ hasText: 'failed after' })).toContainText(HTML);
    await ui.screenshot('notice');
    await page.evaluate(() => window.jupyterapp.commands.execute('apputils:dismiss-notification', { id: undefined }));
    await expect(ui.latestRun.getByRole('alert')).toContainText(HTML);
    await expect(ui.latestRun).toContainText('offline');
    await expect(cache).toContainText(`${failed.cache_faults} cache faults`);
    await expect(cache).toContainText('Read offline');
    await expect(cache.getByRole('rowheader')).toHaveText(['Origin', 'Disk cache', 'Object cache', 'XCache']);
    await expectHistory();
  });

  await test.step('the keyboard reaches every task', async () => {
    const timeline = tasks.getByRole('application');
    await timeline.press('ArrowRight');
    await expect(chosenTask).toContainText(/chunk-0 on worker-1.*<i>0\.root.*0 to 150,000.*450 MB.*From origin4 MB/);
    await timeline.press('ArrowDown');
    await timeline.press('ArrowRight');
    await expect(chosenTask).toContainText('chunk-21 on worker-2');
    await timeline.press('Enter');
    await expect(tasks).not.toContainText('179 done');
    await expect(cache.getByRole('button', { name: 'Zoom out' })).toBeVisible();
    await timeline.press('Escape');
    await tasks.getByRole('button', { name: '1 failed' }).press('Enter');
    await expect(chosenTask.getByRole('alert')).toContainText(HTML);
    await tasks.getByRole('button', { name: 'Next workers' }).press('Enter');
    await expect(tasks).toContainText('17–20 of 20 workers');
    await expect.poll(() => findPixel(tasks, '--hepdeck-failed-color')).toBeDefined();
  });

  await test.step('two runs are compared, and all are exported', async () => {
    await expect(runs.getByRole('region', { name: 'Time to plot' }).getByRole('listitem')).toHaveCount(2);
    await ui.show('History');
    await expectFigures(ui.history.nth(1), warm);
    await expect(ui.history.nth(1)).toContainText(/\$m_\{t\}\$, Count.*<i>ttbar · top\.ipynb/);
    await ui.history.nth(1).getByRole('checkbox').press('Space');
    await ui.history.nth(2).getByRole('checkbox').press('Space');
    await ui.historyPanel.getByRole('button', { name: 'Compare' }).press('Enter');
    const comparison = page.getByRole('tabpanel', { name: 'Comparison' });
    await expect(comparison).toContainText('Only the figures of this run are kept.');
    await expect(comparison).toContainText(/The later run’s speed: [\d.]+× faster/);
    await expect(comparison.getByRole('row', { name: 'Hit rate' })).toHaveText('Hit rate0%100%');

    await ui.screenshot('comparison');
    await ui.expectAccessible();
    await page.getByRole('main').getByRole('tab', { name: 'Comparison' }).locator('.lm-TabBar-tabCloseIcon').click();

    const exported = async (format: string) => {
      const download = page.waitForEvent('download');
      await ui.historyPanel.getByRole('button', { name: `Export ${format}` }).press('Enter');
      return readFileSync(await (await download).path(), 'utf8');
    };
    expect(JSON.parse(await exported('JSON'))).toEqual([failed, warm, cold]);
    expect(await exported('CSV')).toContain(`"'=1+1`);
    await ui.show('Runs');
  });

  await test.step('both themes and a narrow window are fit to use', async () => {
    await ui.screenshot('fed');
    await ui.expectAccessible();
    await ui.show('Network');
    await ui.switchTheme();
    await expect(network).toContainText('All traffic');
    await ui.screenshot('fed-other-theme');
    await ui.expectAccessible();
    await ui.show('CPU & Memory');
    await page.setViewportSize({ width: 1200, height: 950 });
    for (const panel of [runs, tasks, cache, cpu]) {
      const body = panel.locator('.hepdeck-Monitor-body');
      await expect.poll(() => body.evaluate((node) => node.scrollWidth - node.clientWidth)).toBe(0);
    }
    await ui.screenshot('narrow');
    await tasks.getByRole('button', { name: 'Previous workers' }).click();
  });

  await test.step('a setting takes the cluster off the status bar', async () => {
    await set('showStatus', false);
    await expect(ui.status).toBeHidden();
    await set('showStatus', true);
  });

  return expectHistory;
}
