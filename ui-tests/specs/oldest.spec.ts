/** What differs between versions of JupyterLab. The `oldest` suite runs this on the oldest that hepdeck allows. */

import { expect } from '@playwright/test';

import { test } from '../support/fixtures';

test('every plug-in starts, and the sidebar works after a reload with it out of sight', async ({ page, ui }) => {
  const ours = () =>
    page.evaluate(() =>
      window.jupyterapp
        .listPlugins()
        .filter((id) => id.startsWith('hepdeck:'))
        .map((id) => [id, window.jupyterapp.isPluginActivated(id)] as const),
    );
  await expect.poll(ours).toContainEqual(['hepdeck:dataset', true]);
  await expect.poll(async () => (await ours()).filter(([, isActive]) => !isActive)).toEqual([]);

  await ui.openSidebar();
  const saved = page.waitForResponse((answer) =>
    /"current":"filebrowser".*"hepdeck-sidebar":/.test(answer.request().postData() ?? ''),
  );
  await page.sidebar.openTab('filebrowser');
  await saved;
  await ui.load();
  await ui.openSidebar();
  await expect(ui.sidebar.getByText('No clusters')).toBeVisible();

  await ui.start({ Workers: '99999' });
  await expect(ui.sidebar).toContainText('Enter at most');
  await ui.field('Workers').fill('1');
  await ui.sidebar.getByRole('button', { name: 'Preview script' }).click();
  await expect(ui.dialog).toContainText('hepdeck_backends.worker');
  await ui.screenshot('preview');
});
