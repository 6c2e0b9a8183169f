import { expect } from '@playwright/test';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

import { expectFigures } from '../support/figures';
import { test } from '../support/fixtures';
import { Tour } from '../support/notebook';
import { testPanels } from '../support/panel-steps';

const SCHEDULER = `
import sys
from distributed import LocalCluster
with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
`;

test('the sidebar says what is wrong, and the panels keep their history when the server restarts', async ({
  page,
  ui,
  server,
}) => {
  const name = 'a-cluster-with-a-rather-long-name';
  // Let the test close the page's WebSocket, as a proxy might.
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
  await ui.command('Start a Cluster');
  await expect(ui.sidebar).toContainText('No clusters');
  await expect(ui.status).toHaveText('No cluster');

  await test.step('a fault that the doctor finds', async () => {
    const faults = ui.sidebar.getByRole('region', { name: 'To fix' });
    await expect(faults).toContainText("Did you mean 'limit'?");
    await ui.screenshot('fault');
    server.write('site.toml', '');
    await faults.getByRole('button', { name: 'Examine again' }).click();
    await expect(faults).toHaveCount(0);
  });

  await test.step('bad options', async () => {
    await ui.start({ Workers: '1', 'Shrink when idle to': '3' });
    await expect(ui.sidebar.getByRole('alert')).toHaveText('“Shrink when idle to” (3) is above “Workers” (1)');
    await ui.field('Shrink when idle to').clear();
    await expect(ui.sidebar.getByRole('alert')).toHaveCount(0);
    await ui.start({ Workers: '-1' });
    await expect(ui.sidebar).toContainText('Enter at least 0.');
    await ui.field('Workers').fill('0');
    await expect(ui.sidebar).not.toContainText('Enter at least 0.');
    await ui.start({ 'Cache size limit': '<b>2</b>' });
    await expect(ui.sidebar.getByRole('alert')).toContainText("Cache size limit: '<b>2</b>' is not a size");
    await ui.screenshot('bad-option');

    await ui.field('Cache size limit').clear();
    await ui.field('Name').fill(name);
    await ui.tabTo(ui.sidebar.getByRole('button', { name: 'Start', exact: true }));
    await expect(ui.sidebar.getByRole('alert')).toHaveCount(0);
  });

  const alert = ui.cluster(name).getByRole('alert');

  await test.step("a card's error goes when it is dismissed, or when the cluster changes", async () => {
    await expect(ui.cluster(name)).toContainText('Running');
    const refusal = { status: 409, json: { message: 'Not now.' } };
    await page.route(/clusters\/.*started=/, (route) => route.fulfill(refusal), { times: 2 });
    await ui.press(name, 'Stop');
    await expect(alert).toHaveText('Not now.');
    await ui.screenshot('card-error');
    await ui.press(name, 'Dismiss');
    await expect(alert).toHaveCount(0);
    await ui.press(name, 'Stop');
    await expect(alert).toHaveText('Not now.');
    const scale = (data: object) => page.request.patch(`${server.url}/hepdeck/api/clusters/${name}`, { data });
    await scale({ workers: 0, min_workers: 0 });
    await expect(alert).toHaveCount(0);
    await scale({ workers: 0 });
  });

  await test.step('Connect overwrites nothing, and writes its cell once, and renews a lost connection', async () => {
    const tour = new Tour(page);
    await tour.open();
    await tour.select('origin');
    const before = await tour.sources();
    await tour.disconnect();
    await ui.command('Start a Cluster');
    await ui.tabTo(ui.cluster(name).getByRole('button', { name: 'Connect' }));
    const code = `import hepdeck\n\ncluster = hepdeck.connect("${name}")`;
    const origin = before.findIndex((source) => source.includes('start_origin'));
    await expect.poll(() => tour.sources()).toEqual(before.toSpliced(origin + 1, 0, code));
    await tour.finished();
    await tour.select('origin');
    await ui.command(`Connect Notebook to Cluster ${name}`);
    await expect(tour.activeCell).toContainText('hepdeck.connect');
    expect(await tour.sources()).toHaveLength(before.length + 1);
    await expect(alert).toHaveCount(0);
    await tour.save();
  });

  const expectHistory = await testPanels(page, ui, server, name);

  await test.step('a dropped WebSocket', async () => {
    const reopened = page.waitForEvent('websocket', (socket) => socket.url().includes('hepdeck/api/live'));
    await page.evaluate(() => dispatchEvent(new Event('drop-sockets')));
    await (await reopened).waitForEvent('framereceived', ({ payload }) => payload.includes('"picture"'));
    await expectHistory();
  });

  await test.step('a restart of the server', async () => {
    await ui.ignoreLostServer();
    await server.stop();
    await expect(ui.tasks).toContainText('No contact with the Jupyter server');
    await expect(ui.status).toHaveText('No contact');
    await ui.screenshot('no-server');
    await server.start();
    await expect(ui.tasks).not.toContainText('No contact');
    await expectHistory();

    for await (const next of server.feed(name, 1, 'cold:2:0.5')) {
      await expectFigures(ui.latestRun, next);
    }
    await ui.inHistory(() => expect(ui.history).toHaveCount(4));
  });

  await test.step('a cluster that has ended says why, until it is removed', async () => {
    await ui.start({ 'Stop when idle for (minutes)': '0.05' });
    await expect(ui.cluster('local')).toContainText('Ended');
    await expect(ui.cluster('local')).toContainText('without work');
    await ui.cache.getByLabel('Cluster').selectOption('local');
    await expect(ui.cache.getByRole('alert')).toContainText('Start another');
    await expect(ui.status).toContainText(`${name}: `);
    await ui.command(`Show Logs of Cluster ${name}`);
    await ui.closeDialog();
    await ui.screenshot('ended');
    await ui.press('local', 'Logs');
    await expect(ui.dialog.locator('pre')).toContainText('without work');
    await ui.screenshot('log');
    await ui.closeDialog();
    await ui.press('local', 'Remove');
    await expect(ui.cluster('local')).toHaveCount(0);
    await expect(ui.sidebar.locator(':focus')).toHaveCount(1);
  });

  await test.step("someone else's scheduler has no Scale and no dashboard", async () => {
    const scheduler = spawn('python', ['-c', SCHEDULER], { stdio: ['pipe', 'pipe', 'inherit'] });
    try {
      const address = await createInterface(scheduler.stdout)[Symbol.asyncIterator]().next();
      await page.setViewportSize({ width: 1366, height: 768 });
      await ui.pick('Existing scheduler');
      await ui.start({ 'Scheduler address': String(address.value) });
      const card = ui.cluster('existing');
      await expect(card).toContainText('has no worker');
      await expect(card.getByRole('button', { name: 'Connect' })).toBeInViewport();
      await ui.screenshot('new-card');
      await expect(card.getByRole('button')).toHaveText(['Connect', 'Monitor', 'Stop', 'Logs']);
      await expect(card.getByRole('link')).toHaveCount(0);
      await ui.stop('existing');
    } finally {
      scheduler.stdin.end();
    }
  });

  await ui.command('Stop Cluster');
  await expect(ui.dialog).toContainText(`Stop ${name}?`);
  await ui.dialog.getByRole('button', { name: 'Stop' }).click();
  await expect(ui.sidebar).toContainText('No clusters');
  await ui.screenshot('no-clusters');
});
