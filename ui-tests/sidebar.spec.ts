import { expect } from '@playwright/test';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

import { test } from './fixtures';
import { Tour } from './notebook';

const SCHEDULER = `
import sys
from distributed import LocalCluster
with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
`;

test('the sidebar says what is wrong, and finds its cluster again after the server restarts', async ({
  page,
  deck,
  server,
}) => {
  const name = 'a-cluster-with-a-rather-long-name';
  await deck.openSidebar();
  await expect(deck.sidebar).toContainText('No clusters');

  await test.step('bad options', async () => {
    await deck.start({ Workers: '-1' });
    await expect(deck.sidebar).toContainText('must be >= 0');
    await deck.start({ Workers: '0', 'Cache size limit': '<b>2</b>' });
    await expect(deck.sidebar.getByRole('alert')).toContainText("'<b>2</b>' is not a size");
    await deck.screenshot('bad-option');

    await deck.start({ Name: name, 'Cache size limit': '' });
    await expect(deck.sidebar.getByRole('alert')).toHaveCount(0);
  });

  const alert = deck.cluster(name).getByRole('alert');

  await test.step('a bad number of workers', async () => {
    await deck.scale(name, -1);
    await expect(alert).toContainText('greater than or equal to 0');
  });

  await test.step('code needs a notebook, and overwrites nothing', async () => {
    await deck.press(name, 'Insert code');
    await expect(alert).toContainText('No notebook is open');

    const tour = new Tour(page);
    await tour.open();
    await tour.select('origin');
    const before = await tour.sources();
    await deck.press(name, 'Insert code');
    const code = `import hepdeck\n\ncluster = hepdeck.connect("${name}")`;
    const origin = before.findIndex((source) => source.includes('start_origin'));
    await expect.poll(() => tour.sources()).toEqual(before.toSpliced(origin + 1, 0, code));
    await expect(alert).toHaveCount(0);
    await page.notebook.save();
  });

  await test.step('a restart of the server', async () => {
    await deck.press(name, 'Monitor');
    await expect(deck.monitor).toContainText('No runs yet');
    await page.setViewportSize({ width: 900, height: 700 });
    await deck.screenshot('narrow');

    await deck.ignoreLostServer();
    await server.stop();
    await expect(deck.monitor.getByRole('alert')).toContainText('No contact with the Jupyter server');
    await deck.screenshot('no-server');
    await server.start();
    await expect(deck.monitor.getByRole('alert')).toHaveCount(0);

    await deck.scale(name, 1);
    await expect(deck.view('CPU')).toContainText('of 1 core');
  });

  await test.step('a cluster that has ended says why, until it is removed', async () => {
    await deck.start({ 'Stop when idle for (minutes)': '0.05' });
    await expect(deck.cluster('local')).toContainText('Ended');
    await expect(deck.cluster('local')).toContainText('without work');
    await deck.monitor.getByLabel('Cluster').selectOption('local');
    await expect(deck.monitor.getByRole('alert')).toContainText('Start another');
    await deck.screenshot('ended');
    await deck.press('local', 'Logs');
    await expect(deck.dialog.locator('pre')).toContainText('without work');
    await deck.screenshot('log');
    await deck.closeDialog();
    await deck.press('local', 'Remove');
  });

  await test.step("someone else's scheduler has no Scale and no dashboard", async () => {
    const scheduler = spawn('python', ['-c', SCHEDULER], { stdio: ['pipe', 'pipe', 'inherit'] });
    try {
      const address = await createInterface(scheduler.stdout)[Symbol.asyncIterator]().next();
      await deck.pick('Existing scheduler');
      await deck.start({ 'Scheduler address': String(address.value) });
      const card = deck.cluster('existing');
      await expect(card).toContainText('has no worker');
      await expect(card.getByRole('button')).toHaveText(['Insert code', 'Monitor', 'Stop', 'Logs']);
      await expect(card.getByRole('link')).toHaveCount(0);
      await deck.stop('existing');
    } finally {
      scheduler.stdin.end();
    }
  });

  await deck.press(name, 'Stop');
  await expect(deck.sidebar).toContainText('No clusters');
});
