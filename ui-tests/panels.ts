/** The live panels on fed runs, which bring about at once what real ones seldom do. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect } from '@playwright/test';
import { readFileSync } from 'node:fs';

import type { Deck } from './deck';
import { expectFigures, spot } from './figures';
import { test } from './fixtures';
import type { Server } from './server';

const HTML = '<img src="x">';

/** For a cluster that has had no run. Gives a check that the panels still show all that was fed. */
export async function tryPanels(
  page: IJupyterLabPageFixture,
  deck: Deck,
  server: Server,
  cluster: string,
): Promise<() => Promise<void>> {
  const { runs, tasks, cache, cpu, network, chosenTask } = deck;
  const set = (key: string, value: number | boolean) =>
    page.evaluate(
      async ([key, value]) => {
        const registry = await window.galata.getPlugin('@jupyterlab/apputils-extension:settings');
        await registry?.set('hepdeck:preferences', key, value);
      },
      [key, value] as const,
    );

  await test.step('one command lays the panels out beside the notebook', async () => {
    await deck.command('Lay Out Live Panels');
    await expect(runs).toContainText('No runs yet');
    await expect(tasks).toContainText('No tasks');
    await expect(cache).toContainText('Nothing read');
    await expect(cpu).toContainText('No worker has reported');
    await expect(page.locator('.jp-NotebookPanel')).toBeVisible();
    await deck.screenshot('empty');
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
    await expect(deck.history).toHaveCount(3);
    await expect(tasks).toContainText('179 done');
    await expect.poll(() => spot(tasks, '--hepdeck-cache-color')).toBeDefined();
    await expect.poll(() => spot(tasks, '--hepdeck-origin-color')).toBeDefined();
  }

  await test.step('the end of a long run is told, and HTML stays text', async () => {
    await expect(deck.notices.filter({ hasText: 'failed after' })).toContainText(HTML);
    await deck.screenshot('notice');
    await page.evaluate(() => window.jupyterapp.commands.execute('apputils:dismiss-notification', { id: undefined }));
    await expect(deck.latestRun.getByRole('alert')).toContainText(HTML);
    await expect(deck.latestRun).toContainText('offline');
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
    await expect.poll(() => spot(tasks, '--hepdeck-failed-color')).toBeDefined();
  });

  await test.step('two runs are compared, and all are exported', async () => {
    await expectFigures(deck.history.nth(1), warm);
    await expect(runs.getByRole('region', { name: 'Time to plot' }).getByRole('listitem')).toHaveCount(2);
    await deck.history.nth(1).getByRole('checkbox').press('Space');
    await deck.history.nth(2).getByRole('checkbox').press('Space');
    const comparison = runs.getByRole('region', { name: 'Comparison' });
    await expect(comparison).toContainText(/The later was [\d.]+× faster/);
    await expect(comparison.getByRole('row', { name: 'Hit rate' })).toHaveText('Hit rate0%100%');

    await deck.screenshot('comparison');

    const exported = async (format: string) => {
      const download = page.waitForEvent('download');
      await runs.getByRole('button', { name: `Export ${format}` }).press('Enter');
      return readFileSync(await (await download).path(), 'utf8');
    };
    expect(JSON.parse(await exported('JSON'))).toEqual([failed, warm, cold]);
    expect(await exported('CSV')).toContain(`"'=1+1`);
  });

  await test.step('both themes and a narrow window are fit to use', async () => {
    await deck.screenshot('fed');
    await deck.expectAccessible();
    await deck.show('Network');
    await deck.switchTheme();
    await expect(network).toContainText('All traffic');
    await deck.screenshot('fed-other-theme');
    await deck.expectAccessible();
    await deck.show('CPU & Memory');
    await page.setViewportSize({ width: 1200, height: 950 });
    for (const panel of [runs, tasks, cache, cpu]) {
      const body = panel.locator('.hepdeck-Monitor-body');
      await expect.poll(() => body.evaluate((node) => node.scrollWidth - node.clientWidth)).toBe(0);
    }
    await deck.screenshot('narrow');
    await tasks.getByRole('button', { name: 'Previous workers' }).click();
  });

  await test.step('a setting takes the cluster off the status bar', async () => {
    await set('showStatus', false);
    await expect(deck.status).toBeHidden();
    await set('showStatus', true);
  });

  return expectHistory;
}
