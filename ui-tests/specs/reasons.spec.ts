import { expect } from '@playwright/test';

import { test } from '../support/pools';

// No job here gets as far as starting ROOT.
const SITE = `
[profiles.slurm]
backend = "slurm"
interface = "lo"
poll_seconds = 1

[profiles.unmatched]
backend = "htcondor"
interface = "lo"
poll_seconds = 1
directives = ["requirements = false"]

[profiles.bad-setup]
backend = "slurm"
interface = "lo"
poll_seconds = 1
setup = "echo 'No <b>view</b> here.' >&2; exit 1"
`;

test('the card says why workers are missing', async ({ page, ui, server, pools }) => {
  server.write('site.toml', SITE);
  await page.setViewportSize({ width: 1200, height: 1200 });
  await ui.openSidebar();

  await test.step('condor_rm of a queued job, and a held job', async () => {
    const card = ui.cluster('unmatched');
    await ui.pick('unmatched');
    await ui.start({ Workers: '1' });
    await ui.expectWorkers('unmatched', { requested: 1, queued: 1, running: 0, connected: 0 });
    const jobs = await ui.jobs('unmatched');
    pools.run('condor_rm', '-reason', 'Removed by the admin', pools.queued());
    await expect(jobs.filter({ hasText: 'job-1' })).toContainText(/Ended.*Removed by the admin/);
    await expect(card.locator('.hepdeck-Warning')).toContainText('Removed by the admin');

    await expect(jobs.filter({ hasText: 'job-2' })).toContainText('Queued');
    pools.run('condor_hold', '-reason', 'Over <b>quota</b>', pools.queued());
    await expect(card).toContainText(/1 job is held: .*Over <b>quota<\/b>/);
    await expect(jobs.filter({ hasText: 'job-2' })).toContainText('Held');
    await expect(ui.status).toHaveText('unmatched: 0 of 1 worker, 1 job held');
    await page.evaluate(() => window.jupyterapp.commands.execute('apputils:display-notifications'));
    const notices = page.locator('.jp-Notification-Center');
    await expect(notices).toContainText(/A job of unmatched is held: /);
    await ui.screenshot('held');
    await notices.getByRole('button', { name: 'Hide notifications' }).click();
    await ui.stop('unmatched');
    await expect.poll(() => pools.queued()).toBe('');
  });

  await test.step('a closed partition, and scancel of a queued job', async () => {
    const card = ui.cluster('slurm');
    await ui.pick('Slurm');
    await ui.field('Ask for memory per CPU').check();
    await ui.sidebar.getByRole('button', { name: 'Preview script' }).click();
    await expect(ui.dialog).toContainText('#SBATCH --mem-per-cpu');
    await ui.screenshot('script');
    await ui.closeDialog();
    await ui.start({ Workers: '2', Partition: 'closed' });
    await expect(card).toContainText(/2 jobs are held: .*PartitionDown/);
    await expect(card).toContainText('Waiting');
    await ui.expectWorkers('slurm', { requested: 2, queued: 2, running: 0, connected: 0 });
    const jobs = await ui.jobs('slurm');
    await expect(jobs).toHaveText([/Held.*PartitionDown/, /Held.*PartitionDown/]);
    await ui.screenshot('waiting', card);

    pools.run('scancel', pools.queued().split('\n')[0] ?? '');
    await expect(card.locator('.hepdeck-Warning')).toContainText(/ended.*cancelled/i);
    await expect(jobs.filter({ hasText: 'Ended' })).toContainText(/cancelled/i);
  });

  await test.step('many jobs fit a narrow sidebar', async () => {
    const card = ui.cluster('slurm');
    await ui.scale('slurm', 25);
    await page.sidebar.setWidth(250);
    await expect(card).toContainText('Jobs: 25 held, 1 ended');
    await expect(card.getByRole('listitem')).toHaveCount(20);
    await ui.screenshot('many');
    await ui.press('slurm', 'Show more (6 left)');
    await expect(card.getByRole('listitem')).toHaveCount(26);
    expect(await card.evaluate((node) => node.scrollWidth - node.clientWidth)).toBe(0);
    await ui.stop('slurm');
  });

  await test.step('an invalid partition, and a set-up script that exits 1', async () => {
    await ui.start({ Workers: '1', Partition: 'nowhere' });
    await expect(ui.cluster('slurm')).toContainText(/invalid partition/i);
    await ui.screenshot('rejected');
    await ui.stop('slurm');

    const card = ui.cluster('bad-setup');
    await ui.pick('bad-setup');
    await ui.start({ Workers: '1' });
    await expect(card).toContainText(/ended with exit code 1.*No <b>view<\/b> here\./s);
    const jobs = await ui.jobs('bad-setup');
    await expect(jobs.filter({ hasText: 'job-1' })).toContainText(/Ended.*exit code 1.*No <b>view<\/b> here\./);
  });

  await test.step('a cluster that has given up tries again', async () => {
    const card = ui.cluster('bad-setup');
    await expect(card.getByRole('alert')).toContainText('Gave up');
    await expect(card).not.toContainText('job-4');
    await ui.screenshot('failed');
    await ui.press('bad-setup', 'Try again');
    await expect(card).toContainText('job-4');
    await ui.stop('bad-setup');
    await expect.poll(() => pools.queued()).toBe('');
  });
});
