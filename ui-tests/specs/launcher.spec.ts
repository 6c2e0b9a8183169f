import { expect } from '@playwright/test';

import { test } from '../support/fixtures';
import { Tour } from '../support/notebook';

// A run that needs no ROOT in the kernel. It waits for ever on a cluster without workers.
const WAITING_RUN = `import hepdeck
from hepdeck_engine import dataset, tasks
from hepdeck_engine.kernel import observed, run
executor = observed.ObservedExecutor(hepdeck.connect("desk")._executor, hepdeck._progress.showing)
plan = tasks.Plan("waiting", (tasks.Graph(()),), tasks.UserCode())
run.Run(executor, plan, [dataset.Dataset((dataset.EmptySource(1),))], {}).carry_out(print)`;

function site({ maxWorkers = 4, limit = '1GB', limits = 'choices = ["1GB", "2GB"]' } = {}): string {
  return `
[profiles.desk]
backend = "local"
title = "Desk"
description = "For <i>small</i> jobs."
setup = "echo '<b>ready</b>'"
options = { workers = 1, cache_limit = "${limit}" }
editable = { workers = { max = ${maxWorkers} }, min_workers = true, idle_minutes = true, cache_limit = { ${limits} } }

[profiles.mistyped]
backend = "slrum"
`;
}

function tokenFor(seconds: number): string {
  const claims = JSON.stringify({ exp: Math.round(Date.now() / 1000) + seconds });
  return `e30.${Buffer.from(claims).toString('base64url')}.unsigned`;
}

test("the launcher follows the site's profiles, and the card tells what runs out", async ({ page, ui, server }) => {
  const card = ui.cluster('desk');
  // Deadlines must not depend on the browser's clock.
  await page.clock.setSystemTime(Date.now() + 5 * 3600_000);

  await test.step('a broken configuration file is named', async () => {
    server.write('site.toml', '[profiles');
    await ui.openSidebar();
    await expect(ui.sidebar.getByRole('alert')).toContainText('site.toml is not valid TOML');
    server.write('site.toml', site());
    await ui.sidebar.getByRole('button', { name: 'Try again' }).click();
  });

  await test.step('what cannot be used is grey, and says why', async () => {
    await expect(ui.field('Backend').getByRole('option', { name: 'mistyped' })).toBeDisabled();
    await ui.sidebar.getByText('not available here').click();
    await expect(ui.sidebar.getByText("Did you mean 'slurm'?")).toBeVisible();
    await ui.screenshot('unavailable');
    await ui.sidebar.getByText('not available here').click();
  });

  await test.step("the form has the profile's defaults and bounds", async () => {
    await ui.pick('Desk');
    await expect(ui.sidebar).toContainText('For <i>small</i> jobs.');
    await expect(ui.field('Workers')).toHaveValue('1');
    await expect(ui.field('Cache')).toHaveCount(0);
    await expect(ui.field('Cache size limit').locator(':checked')).toHaveText('1GB');
    await ui.start({ Workers: '5' });
    await expect(ui.sidebar).toContainText('Enter at most 4.');
    await ui.field('Workers').fill('4');
  });

  await test.step('the script is shown, and nothing starts', async () => {
    await ui.sidebar.getByRole('button', { name: 'Preview script' }).click();
    await expect(ui.dialog).toContainText("echo '<b>ready</b>'");
    await ui.screenshot('preview');
    await ui.closeDialog();
    await expect(ui.sidebar.getByRole('button', { name: 'Preview script' })).toBeFocused();
    await expect(ui.sidebar).toContainText('No clusters');
  });

  await test.step('an idle cluster counts down', async () => {
    server.write('token', tokenFor(290));
    const saved = page.waitForResponse((answer) => answer.request().postData()?.includes('hepdeck:launcher') ?? false);
    await ui.start({ 'Shrink when idle to': '0', 'Stop when idle for (minutes)': '9' });
    await expect(card).toContainText('Adaptive: 0 to 4 workers');
    await expect(card.getByRole('timer')).toHaveText(/stops in [1-8] min \d+ s/);
    await expect(card.getByRole('timer')).not.toHaveText(await card.getByRole('timer').innerText());
    await saved;
  });

  await test.step('the card shows the backend and the options', async () => {
    await card.getByText('Backend: Local, profile desk').click();
    await expect(card.getByRole('row', { name: 'Cache size limit' })).toContainText('1GB');
    await expect(card.getByRole('row', { name: 'Stop when idle' }).getByRole('cell')).toHaveText('9');
    await ui.screenshot('options');
  });

  await test.step('a credential is warned of until it is renewed', async () => {
    await expect(card).toContainText(/Your bearer token expires in \d min/);
    await ui.screenshot('deadlines');
    server.write('token', tokenFor(-1));
    await expect(card.getByRole('alert')).toContainText('Your bearer token has expired');
    server.write('token', 'not a token');
    await expect(card.getByRole('alert')).toContainText('does not hold a bearer token');
    server.write('token', tokenFor(86_400));
    await expect(card).not.toContainText('token');
  });

  await test.step("scaling keeps to the profile's bounds", async () => {
    await ui.press('desk', 'Scale');
    await expect(ui.dialog.getByLabel('Workers')).toHaveAccessibleDescription('From 0 to 4.');
    await ui.dialog.getByLabel('Workers').fill('5');
    await expect(ui.dialog.getByRole('button', { name: 'Scale' })).toBeDisabled();
    await ui.submitScale(1, 3);
    await expect(ui.dialog.getByRole('alert')).toHaveText('“Shrink when idle to” (3) is above “Workers” (1)');
    await ui.screenshot('scale-refused');
    await ui.submitScale(3, 0);
    await expect(card).toContainText('Adaptive: 0 to 3 workers');
    await expect(card.getByRole('button', { name: 'Scale' })).toBeFocused();
    await ui.press('desk', 'Scale');
    await expect(ui.dialog.getByLabel('Adaptive')).toBeChecked();
    await ui.screenshot('scale');
    await ui.expectAccessible();
    await ui.dialog.getByRole('button', { name: 'Cancel' }).click();
    await ui.scale('desk', 0);
    await expect(card).not.toContainText('Adaptive');
  });

  await test.step('the last choice comes back, as far as the profile still allows it', async () => {
    server.write('site.toml', `[profiles.first]\nbackend = "local"\n${site({ maxWorkers: 2, limit: '2GB' })}`);
    await ui.load();
    await ui.openSidebar();
    await expect(ui.field('Backend')).toHaveValue('desk');
    await expect(ui.field('Stop when idle for (minutes)')).toHaveValue('9');
    await expect(ui.field('Cache size limit').locator(':checked')).toHaveText('2GB');
    await expect(ui.field('Workers')).toHaveValue('1');
    await expect(ui.sidebar).toContainText('No longer allowed as you last set it: Workers.');
  });

  await test.step('a new profile appears, and the open form follows new bounds, also of a size', async () => {
    server.write('site.toml', `[profiles.second]\nbackend = "local"\n${site({ limits: 'max = "9GB"' })}`);
    // JupyterLab may still be restoring its layout, which hides the sidebar. A hidden menu takes no focus.
    await expect(async () => {
      await ui.openSidebar();
      await ui.field('Backend').blur();
      await ui.field('Backend').focus();
      await expect(ui.field('Backend').getByRole('option', { name: 'second' })).toHaveCount(1, { timeout: 10_000 });
    }).toPass({ timeout: 120_000 });
    await expect(ui.field('Cache size limit')).toHaveValue('1GB');
    await ui.field('Cache size limit').fill('8GB');
    await ui.field('Workers').fill('4');
    server.write('site.toml', site({ maxWorkers: 3, limits: 'max = "5GB"' }));
    await ui.sidebar.getByRole('button', { name: 'Check again' }).click();
    await expect(ui.sidebar).toContainText('No longer allowed as you last set it: Workers, Cache size limit.');
    await expect(ui.field('Cache size limit')).toHaveValue('1GB');
    await expect(ui.field('Workers')).toHaveValue('1');
    await expect(ui.field('Stop when idle for (minutes)')).toHaveValue('9');
    await ui.screenshot('new-bounds');
  });

  await test.step('no other backend takes the place of one that has become unavailable', async () => {
    server.write('site.toml', site({ limit: '3GB' }));
    await ui.sidebar.getByRole('button', { name: 'Check again' }).click();
    await expect(ui.sidebar.getByRole('button', { name: 'Start', exact: true })).toHaveCount(0);
    await expect(ui.field('Backend')).toHaveValue('desk');
  });

  await test.step('a run that was saved in progress follows a reload, and ends with a restart of its kernel', async () => {
    const tour = new Tour(page);
    const output = tour.activeCell.locator('.hepdeck-run');
    await tour.open();
    await tour.select('connect');
    await tour.write(WAITING_RUN);
    await tour.run();
    await expect(output).toContainText('It is scaled to 0 workers.');
    await tour.save();
    await tour.reload(ui);
    await tour.select('connect');
    await expect(output).toHaveText(/It is scaled to 0 workers.Cancel$/);
    await ui.screenshot('reloaded');
    await tour.restartKernel();
    await expect(tour.activeCell).toContainText('Run cancelled after');
    await expect(output).toHaveCount(0);
    await ui.screenshot('restarted');
  });
});
