import { expect } from '@playwright/test';

import { ENDLESS, Tour } from '../support/notebook';
import { test } from '../support/pools';

const SITE = `
[profiles.htcondor]
backend = "htcondor"
interface = "lo"
poll_seconds = 1

[profiles.slurm]
backend = "slurm"
interface = "lo"
poll_seconds = 1
`;

const SUM = 'import hepdeck; print(hepdeck.connect("htcondor").client.submit(sum, [1, 2]).result())';

test('the tour runs on HTCondor and Slurm, and a cluster outlives a killed server', async ({
  page,
  ui,
  server,
  pools,
}) => {
  const tour = new Tour(page);

  async function takeTour(cluster: string, cell: string): Promise<void> {
    await tour.select('connect');
    await ui.press(cluster, 'Connect');
    await expect(tour.activeCell).toContainText(`hepdeck.connect("${cluster}")`);
    await tour.finished();
    await ui.press(cluster, 'Monitor');
    await expect(ui.runs).toContainText('No runs yet');
    await tour.runCell(cell);
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();
    await expect(ui.latestRun).toContainText('Done');
    await expect(ui.latestRun.locator('[data-field=entries] data')).toHaveText('150,000');
  }

  async function readLogsAndStop(cluster: string): Promise<void> {
    await ui.expectWorkers(cluster, { requested: 1, queued: 0, running: 1, connected: 1, ready: 1 });
    const jobs = await ui.jobs(cluster);
    await expect(jobs).toHaveText([/Running.*on \S+/]);
    await ui.screenshot(cluster);

    await jobs.getByRole('button', { name: 'Log' }).click();
    await expect(ui.dialog.locator('pre')).toContainText('worker-1');
    await ui.screenshot(`${cluster}-log`);
    await ui.dialog.getByLabel('Log', { exact: true }).selectOption('supervisor');
    await expect(ui.dialog.locator('pre')).toContainText('Submitted job-1');
    await ui.closeDialog();
    await ui.stop(cluster);
  }

  server.write('site.toml', SITE);
  await ui.openSidebar();

  await test.step('start on both', async () => {
    for (const backend of ['HTCondor', 'Slurm']) {
      await ui.pick(backend);
      await ui.start({ Workers: '1' });
      await expect(ui.cluster(backend.toLowerCase())).toBeVisible();
    }
    await tour.open();
    await tour.execute('from hepdeck_testbed import tour; tour.FILES = 1');
    await tour.runCell('origin');
  });

  await test.step('the tour on Slurm', async () => {
    await takeTour('slurm', 'first-run');
    const slurmJobs = () => pools.run('squeue', '--noheader');
    expect(slurmJobs()).not.toBe('');
    await readLogsAndStop('slurm');
    await expect.poll(slurmJobs).toBe('');
  });

  await test.step('the tour on HTCondor, and the server is killed in the middle of a run', async () => {
    await takeTour('htcondor', 'second-run');
    await tour.write(ENDLESS);
    await tour.run();
    await expect(ui.tasks).toContainText('1 running');

    await ui.ignoreLostServer();
    await server.stop('SIGKILL');
    await expect(ui.sidebar.getByRole('alert')).toContainText('No contact with the Jupyter server');
  });

  await test.step('the next server lists the cluster, with the same job, and it takes work', async () => {
    const job = pools.queued();
    expect(job).not.toBe('');
    await server.start();
    await expect(ui.sidebar).not.toContainText('No contact');
    // The kernel died with its server, and the run with the kernel.
    await expect(ui.latestRun).toContainText('Cancelled');
    expect(server.python('-c', SUM)).toBe('3\n');
    expect(pools.queued()).toBe(job);
    await readLogsAndStop('htcondor');
    await expect.poll(() => pools.queued()).toBe('');
  });
});
