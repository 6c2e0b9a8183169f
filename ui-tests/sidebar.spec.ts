import { expect } from '@playwright/test';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

import { expectFigures } from './figures';
import { test } from './fixtures';
import { Tour } from './notebook';
import { tryPanels } from './panels';

const SCHEDULER = `
import sys
from distributed import LocalCluster
with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
`;

test('the sidebar says what is wrong, and the panels keep their history when the server restarts', async ({
  page,
  deck,
  server,
}) => {
  const name = 'a-cluster-with-a-rather-long-name';
  // Lets the test cut the page's WebSocket, as a proxy might.
  await page.evaluate(() => {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- It is called on the socket.
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (data) {
      if (this.url.includes('hepdeck')) {
        addEventListener('drop-sockets', () => this.close(), { once: true });
      }
      send.call(this, data);
    };
  });
  server.write('site.toml', '[caches.ssd]\ndirectory = "/scratch"\nlimt = "2GB"');
  await deck.command('Start a Cluster');
  await expect(deck.sidebar).toContainText('No clusters');
  await expect(deck.status).toHaveText('No cluster');

  await test.step('a fault that the doctor finds', async () => {
    const faults = deck.sidebar.getByRole('region', { name: 'To mend' });
    await expect(faults).toContainText("Did you mean 'limit'?");
    await deck.screenshot('fault');
    server.write('site.toml', '');
    await faults.getByRole('button', { name: 'Examine again' }).click();
    await expect(faults).toHaveCount(0);
  });

  await test.step('bad options', async () => {
    await deck.start({ Workers: '-1' });
    await expect(deck.sidebar).toContainText('must be >= 0');
    await deck.start({ Workers: '0', 'Cache size limit': '<b>2</b>' });
    await expect(deck.sidebar.getByRole('alert')).toContainText("'<b>2</b>' is not a size");
    await deck.screenshot('bad-option');

    await deck.field('Cache size limit').clear();
    await deck.field('Name').fill(name);
    await deck.tabTo(deck.sidebar.getByRole('button', { name: 'Start', exact: true }));
    await expect(deck.sidebar.getByRole('alert')).toHaveCount(0);
  });

  const alert = deck.cluster(name).getByRole('alert');

  await test.step('a bad number of workers', async () => {
    await deck.scale(name, -1);
    await expect(alert).toContainText('greater than or equal to 0');
  });

  await test.step('Connect overwrites nothing, and writes its cell once', async () => {
    const tour = new Tour(page);
    await tour.open();
    await tour.select('origin');
    const before = await tour.sources();
    await deck.command('Start a Cluster');
    await deck.tabTo(deck.cluster(name).getByRole('button', { name: 'Connect' }));
    const code = `import hepdeck\n\ncluster = hepdeck.connect("${name}")`;
    const origin = before.findIndex((source) => source.includes('start_origin'));
    await expect.poll(() => tour.sources()).toEqual(before.toSpliced(origin + 1, 0, code));
    await tour.finished();
    await tour.select('origin');
    await deck.command(`Connect Notebook to Cluster ${name}`);
    await expect(tour.activeCell).toContainText('hepdeck.connect');
    expect(await tour.sources()).toHaveLength(before.length + 1);
    await expect(alert).toHaveCount(0);
    await tour.save();
  });

  const expectHistory = await tryPanels(page, deck, server, name);

  await test.step('a dropped WebSocket', async () => {
    const reopened = page.waitForEvent('websocket', (socket) => socket.url().includes('hepdeck/api/live'));
    await page.evaluate(() => dispatchEvent(new Event('drop-sockets')));
    await (await reopened).waitForEvent('framereceived', ({ payload }) => payload.includes('"picture"'));
    await expectHistory();
  });

  await test.step('a restart of the server', async () => {
    await deck.ignoreLostServer();
    await server.stop();
    await expect(deck.tasks).toContainText('No contact with the Jupyter server');
    await expect(deck.status).toHaveText('No contact');
    await deck.screenshot('no-server');
    await server.start();
    await expect(deck.tasks).not.toContainText('No contact');
    await expectHistory();

    for await (const next of server.feed(name, 1, 'cold:2:0.5')) {
      await expectFigures(deck.latestRun, next);
    }
    await expect(deck.history).toHaveCount(4);
  });

  await test.step('a cluster that has ended says why, until it is removed', async () => {
    await deck.start({ 'Stop when idle for (minutes)': '0.05' });
    await expect(deck.cluster('local')).toContainText('Ended');
    await expect(deck.cluster('local')).toContainText('without work');
    await deck.cache.getByLabel('Cluster').selectOption('local');
    await expect(deck.cache.getByRole('alert')).toContainText('Start another');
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
      await expect(card.getByRole('button')).toHaveText(['Connect', 'Monitor', 'Stop', 'Logs']);
      await expect(card.getByRole('link')).toHaveCount(0);
      await deck.stop('existing');
    } finally {
      scheduler.stdin.end();
    }
  });

  await deck.command('Stop Cluster');
  await expect(deck.dialog).toContainText(`Stop ${name}?`);
  await deck.dialog.getByRole('button', { name: 'Stop' }).click();
  await expect(deck.sidebar).toContainText('No clusters');
  await deck.screenshot('no-clusters');
});
