import { expect } from '@playwright/test';

import { Tour } from './notebook';
import { test } from './pools';

const SITE = `
[profiles.htcondor]
backend = "htcondor"
interface = "lo"

[profiles.slurm]
backend = "slurm"
interface = "lo"
`;

test('the tour runs on HTCondor and Slurm, and a cluster outlives a killed server', async ({
  page,
  deck,
  server,
  pools,
}) => {
  const tour = new Tour(page);

  async function runCell(tag: string): Promise<void> {
    await tour.select(tag);
    await tour.run();
    await tour.finished();
  }

  async function connect(cluster: string): Promise<void> {
    await tour.select('connect');
    await deck.press(cluster, 'Connect');
    await expect(tour.activeCell).toContainText(`hepdeck.connect("${cluster}")`);
    await tour.finished();
    await deck.press(cluster, 'Monitor');
    await expect(deck.runs).toContainText('No runs yet');
  }

  async function expectSpectrum(): Promise<void> {
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();
    await expect(deck.latestRun).toContainText('Done');
    await expect(deck.latestRun.locator('[data-field=entries] data')).toHaveText('1,200,000');
  }

  async function scaleReadAndStop(cluster: string): Promise<void> {
    await deck.scale(cluster, 2);
    await deck.expectWorkers(cluster, { requested: 2, connected: 2, running: 2, queued: 0 });
    const jobs = await deck.jobs(cluster);
    await expect(jobs).toHaveText([/Running.*on \S+/, /Running.*on \S+/]);
    await deck.screenshot(cluster);

    await jobs.first().getByRole('button', { name: 'Log' }).click();
    await expect(deck.dialog.locator('pre')).toContainText('worker-1');
    await deck.screenshot(`${cluster}-log`);
    await deck.dialog.getByLabel('Log', { exact: true }).selectOption('supervisor');
    await expect(deck.dialog.locator('pre')).toContainText('Submitted job-2');
    await deck.closeDialog();

    expect(pools.queued()).not.toBe('');
    await deck.stop(cluster);
    await expect.poll(() => pools.queued()).toBe('');
  }

  server.write('site.toml', SITE);
  await deck.openSidebar();

  await test.step('start on HTCondor, and kill the server in the middle of a run', async () => {
    await deck.pick('HTCondor');
    await deck.start({ Workers: '1' });
    await tour.open();
    await runCell('origin');
    await connect('htcondor');
    await page.notebook.save();
    await tour.select('first-run');
    await tour.run();
    await expect(deck.tasks).toContainText('1 running');

    await deck.ignoreLostServer();
    await server.stop('SIGKILL');
    await expect(deck.sidebar.getByRole('alert')).toContainText('No contact with the Jupyter server');
  });

  await test.step('the next server lists the cluster, with the same job', async () => {
    const job = pools.queued();
    await server.start();
    await expect(deck.sidebar).not.toContainText('No contact');
    // The kernel died with its server, and the run with the kernel.
    await expect(deck.latestRun).toContainText('Cancelled');
    await deck.expectWorkers('htcondor', { requested: 1, ready: 1 });
    expect(pools.queued()).toBe(job);
  });

  await test.step('a new kernel uses it', async () => {
    await deck.load();
    await tour.open();
    await runCell('origin');
    await runCell('connect');
    await runCell('first-run');
    await expectSpectrum();
    await scaleReadAndStop('htcondor');
  });

  await test.step('the same on Slurm', async () => {
    await deck.pick('Slurm');
    await deck.start({ Workers: '1' });
    await connect('slurm');
    await runCell('second-run');
    await expectSpectrum();
    await scaleReadAndStop('slurm');
  });
});
