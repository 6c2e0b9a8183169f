/** Test steps for the cache inspector. */

import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect } from '@playwright/test';

import type { ServedUrls } from './dataset-steps';
import { test } from './fixtures';
import type { Tour } from './notebook';
import type { HepdeckUi } from './ui';

/** Test the inspector on the three files that the dataset view has read. This reloads the page. */
export async function testInspector(
  page: IJupyterLabPageFixture,
  ui: HepdeckUi,
  tour: Tour,
  urls: ServedUrls,
): Promise<void> {
  const view = page.getByRole('tabpanel', { name: 'Cache Inspector' });
  const button = (name: string) => view.getByRole('button', { name, exact: true });
  const field = (name: string) => view.getByLabel(name, { exact: true });
  const rows = (grid: string) => view.getByRole('grid', { name: grid }).getByRole('rowgroup').getByRole('row');
  const confirm = async (name: string) => {
    // JupyterLab moves the focus to the default button once the dialog's body is drawn.
    await expect(ui.dialog.locator(':focus')).toHaveCount(1);
    await ui.dialog.getByRole('button', { name, exact: true }).press('Enter');
  };

  await test.step('the inspector maps a file, and warms more of it', async () => {
    await ui.command('Open Cache Inspector');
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
    await expect(ui.dialog).toContainText('Warm 1 file?');
    await ui.screenshot('warm');
    await confirm('Warm');
    await expect(view).toContainText('Done: 1 of 1 file');
    await expect(phi.getByRole('img')).toHaveAccessibleName('Cached from entry 0 to 30,000');
    await ui.screenshot('inspector');
  });

  await test.step('a pinned file outlasts an eviction', async () => {
    await button('Pin…').press('Enter');
    await confirm('Pin');
    await expect(view.getByRole('img', { name: 'Pinned' })).toHaveCount(1);
    await ui.switchTheme();
    await button('Evict all…').press('Enter');
    await expect(ui.dialog).toContainText(/Evict 2 files\?.*1 pinned file stays/);
    await expect(ui.dialog.getByRole('listitem')).toHaveCount(2);
    await ui.screenshot('evict');
    await ui.expectAccessible();
    await confirm('Evict');
    await expect(rows('Cached files')).toHaveCount(1);
    await expect(page.locator('img[src=x]')).toHaveCount(0);
  });

  await test.step('stored results are listed, and can be cleared', async () => {
    const savedWithReuse = (has: boolean) =>
      page.waitForResponse(
        (response) =>
          response.url().includes('/workspaces/') && response.request().postData()?.includes('"reuse"') === has,
      );
    const chosen = savedWithReuse(true);
    await field('Cache').selectOption({ label: 'Results and columns on local' });
    await expect(view.getByRole('list', { name: 'Usage' })).toContainText('reuse');
    await expect(rows('Cached files').filter({ hasText: urls[0] })).toHaveCount(1);
    await rows('Cached files').filter({ hasText: urls[0] }).click();
    await expect(view.getByRole('region', { name: 'Stored columns' })).toContainText('Muon_pt');
    await ui.screenshot('inspector-reuse');
    await button('Clear Muon_pt…').press('Enter');
    await expect(ui.dialog).toContainText(/A run that needs Muon_pt.*No file of yours is changed or deleted/);
    await ui.expectAccessible();
    await confirm('Clear');
    await expect(view).toContainText(/Cleared Muon_pt of \d+ files/);
    await rows('Cached files').filter({ hasText: urls[1] }).click();
    await expect(button('Clear Muon_pt…')).toHaveCount(0);
    await button('Refresh').press('Enter');
    await expect(view).not.toContainText('Cleared');
    await button('Clear all…').press('Enter');
    await confirm('Clear');
    await expect(view).toContainText('Nothing is cached yet');
    // JupyterLab saves its workspace some seconds after a change, and the next step reloads.
    await chosen;
    await Promise.all([savedWithReuse(false), field('Cache').selectOption({ label: 'Cluster local' })]);
  });

  await test.step('the inspector comes back after a reload, and fits a narrow window', async () => {
    await tour.save();
    await ui.load();
    await expect(rows('Cached files')).toHaveText([new RegExp(urls[1])]);
    await rows('Cached files').click();
    await expect(rows('Columns').first()).toBeVisible();
    const size = page.viewportSize() ?? { width: 0, height: 0 };
    await page.setViewportSize({ ...size, width: 640 });
    const expectNarrow = async (name: string) => {
      await expect
        .poll(() => view.evaluate((node) => node.clientWidth < 400 && node.scrollWidth <= node.clientWidth))
        .toBe(true);
      await ui.screenshot(name);
    };
    await expectNarrow('inspector-narrow');
    await field('Cache').selectOption({ label: 'Another…' });
    await field('Directory or URL, then Enter').fill('off');
    await page.keyboard.press('Enter');
    await expect(view.getByRole('alert').first()).toContainText('The cache is off');
    await ui.screenshot('inspector-failed');
    await page.setViewportSize(size);
  });
}
