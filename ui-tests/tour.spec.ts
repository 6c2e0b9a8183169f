import type { INotebookContent } from '@jupyterlab/nbformat';
import { expect, type Locator } from '@playwright/test';

import type { RunRecord } from '../labextension/src/api/shapes';
import { tryDataViews } from './data';
import { expectFigures, peak, spot } from './figures';
import { test } from './fixtures';
import { ENDLESS, Tour } from './notebook';

const DAMAGE_CACHE = `
from hepdeck_model.home import cache_directory
largest = max((cache_directory() / "journal").rglob("*"), key=lambda path: path.stat().st_size)
with largest.open("r+b") as file:
    file.seek(largest.stat().st_size // 2)
    file.write(b"damage")
_ = dimuon_spectrum(reuse=False)
`;

const RELAYED = `
from hepdeck_testbed.datasets.dimuon import dimuon_files
print(tour._services(dimuon_files(tour.FILES, tour.EVENTS)[0].parent)[1].bytes_from_origin)
`;

test('a newcomer takes the tour, and the panels agree with the kernel', async ({ page, deck, server }) => {
  const tour = new Tour(page);
  const lastRun = async () => JSON.parse(await tour.execute('print(cluster.last_run.model_dump_json())')) as RunRecord;
  const tasks = deck.tasks;
  const runWidget = tour.activeCell.locator('.hepdeck-run');
  const clusterWidget = page.locator('.hepdeck-cluster');

  await test.step('start a cluster and connect to it', async () => {
    // Three clicks on a fresh page, the last of which makes a notebook.
    await page.locator('.jp-LauncherCard').getByText('Cluster', { exact: true }).click();
    await deck.screenshot('launcher');
    await deck.start();
    await deck.press('local', 'Connect');
    await expect(tour.activeCell).toContainText('cluster = hepdeck.connect("local")');
    await tour.finished();
    expect(await tour.execute('print(cluster.name)')).toBe('local\n');
    await tour.save();
    await page.evaluate(() => window.jupyterapp.shell.currentWidget?.dispose());

    await tour.open();
    await tour.runCell('origin');
    await tour.select('connect');
    const cells = (await tour.sources()).length;
    await deck.press('local', 'Connect');
    await tour.finished();
    expect(await tour.sources()).toHaveLength(cells);

    await deck.press('local', 'Monitor');
    await expect(deck.runs).toContainText('No runs yet');
    await expect(tour.activeCell).toBeVisible();
    await deck.expectWorkers('local', { requested: 2, queued: 0, running: 2, connected: 2, ready: 2 });
    await deck.screenshot('ready');
  });

  const cold = await test.step('the first run is seen live, and reads from the origin', async () => {
    await tour.select('first-run');
    await tour.run();
    // All at once, since the run does not wait.
    const sights: [Locator, RegExp][] = [
      [deck.latestRun, /Running/],
      [tasks, /\d running/],
      [deck.cpu, /of 2 cores/],
      [deck.status, /^local: 2 of 2 workers, 1 run$/],
      [runWidget, /entries · \d\/8 files · [\d,]+ events\/s · hit rate \d+%, [\d.]+ MB from origin · about .* left/],
    ];
    await Promise.all(sights.map(([place, text]) => expect(place).toHaveText(text)));
    await expect.poll(() => peak(deck.cache, 'Origin')).toBeGreaterThan(1e5);
    await deck.screenshot('running');
    await tour.finished();

    const run = await lastRun();
    expect(run.bytes_from_origin).toBeGreaterThan(0);
    await expectFigures(deck.latestRun, run);
    await expect(deck.latestRun).toContainText(`${run.files} files · ${run.chunks} of ${run.chunks} chunks`);
    await expect(tour.activeCell).toContainText(
      `Run done: ${run.entries.toLocaleString('en')} entries of ${run.files} files`,
    );
    await expect(runWidget).toHaveCount(0);
    expect(await peak(deck.cpu, 'Cores')).toBeGreaterThan(0);
    await expect(deck.cache.locator('[data-source=origin] data')).toHaveAttribute(
      'value',
      String(run.bytes_from_origin),
    );

    // The relay also counts XRootD's own messages, and the workers the results that they pass on.
    const relayed = Number(await tour.execute(RELAYED));
    expect(run.bytes_from_origin / relayed).toBeCloseTo(1, 1);
    await deck.show('Network');
    const traffic = async () => Number(await deck.network.locator('data').getAttribute('value'));
    await expect.poll(async () => Math.abs((await traffic()) / relayed - 1)).toBeLessThan(0.02);
    await deck.screenshot('network');
    await deck.show('CPU & Memory');
    expect(await spot(tasks, '--hepdeck-origin-color')).toBeDefined();
    expect(await spot(tasks, '--hepdeck-cache-color')).toBeUndefined();
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();
    return run;
  });

  const expectBothRuns = await test.step('the second run comes from the cache', async () => {
    await tour.runCell('second-run');
    const warm = await lastRun();
    expect(warm).toMatchObject({ bytes_from_origin: 0, hit_rate: 1, entries: cold.entries });
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();

    const check = async () => {
      await expectFigures(deck.latestRun, warm);
      await expect(deck.history).toHaveCount(2);
      await expectFigures(deck.history.last(), cold);
      await expect(deck.cache).toContainText('100% hit rate, 0 B from origin');
      await expect.poll(() => peak(deck.cache, 'Disk cache')).toBeGreaterThan(0);
      await expect.poll(() => spot(tasks, '--hepdeck-cache-color')).toBeDefined();
    };
    await check();
    return check;
  });

  await test.step('the saved notebook has plain summaries, and a reload brings the panels back with their history', async () => {
    await tour.save();
    const saved = await page.request.get(`${server.url}/files/tour.ipynb`);
    const outputs = ((await saved.json()) as INotebookContent).cells.map(({ outputs }) =>
      JSON.stringify(outputs ?? ''),
    );
    expect(outputs.filter((text) => text.includes('Run done: 1,200,000 entries of 8 files'))).toHaveLength(2);
    expect(outputs.join()).not.toContain('jupyter.widget');

    await deck.load();
    await expectBothRuns();
    await tour.select('second-run');
    await deck.screenshot('tour');
  });

  await test.step('a click on a task tells about it', async () => {
    // Again if need be: the bars move until the period stands still.
    await expect(async () => {
      await tasks.getByRole('img').click({ position: await spot(tasks, '--hepdeck-cache-color') });
      await expect(deck.chosenTask).toContainText(
        /File.*\.rootEntries0 to 150,000.*CPU.*Memory[\d.]+ [MG]BFrom cache[\d.]+ MBFrom origin0 B/,
        { timeout: 5000 },
      );
    }).toPass({ timeout: 60_000 });
    await deck.screenshot('task');
  });

  await test.step('a worker has its own chart', async () => {
    await deck.cpu.getByRole('button', { name: 'worker-2', exact: true }).press('Enter');
    await expect(deck.cpu.getByRole('heading')).toHaveText('worker-2');
    await deck.cpu.getByRole('button', { name: 'Show all' }).press('Enter');
    await expect(deck.cpu.getByRole('heading')).toHaveText('All workers');
  });

  await test.step('a shorter period leaves earlier tasks out', async () => {
    const done = async () => parseInt(await tasks.getByText(/\d+ done/).innerText());
    const all = await done();
    await tasks.getByLabel('Period').selectOption('Latest run');
    await expect.poll(done).toBeLessThan(all);
    await tasks.getByLabel('Period').selectOption('Recent runs');
  });

  await test.step("Dask's own panes are pointed at the cluster, and load nothing from elsewhere", async () => {
    const hosts = new Set<string>();
    page.on('request', (request) => hosts.add(new URL(request.url()).host));
    await deck.command("Show Dask's Panes");
    await page.locator('#dask-dashboard-launcher').getByRole('button', { name: 'Workers', exact: true }).click();
    const pane = page.locator('.dask-DaskDashboard-widget');
    // The page itself holds no data: that comes over the WebSocket.
    await expect(pane.frameLocator('iframe').getByText('worker-2').first()).toBeVisible();
    await deck.screenshot('dask');
    expect([...hosts].filter(Boolean)).toEqual([new URL(page.url()).host]);
    await page.getByRole('main').getByRole('tab', { name: 'Workers' }).locator('.lm-TabBar-tabCloseIcon').click();
    await deck.openSidebar();
    const link = deck.cluster('local').getByRole('link', { name: 'Dask dashboard' });
    expect((await page.request.get((await link.getAttribute('href')) ?? '')).ok()).toBe(true);
  });

  await test.step('the third run computes nothing', async () => {
    await tour.runCell('third-run');
    await expect(tour.activeCell).toContainText('8 of 8 chunks from stored results');
    await expect(deck.latestRun).toContainText('Stored results stood in for 8 of 8 chunks.');
    await expect.poll(() => spot(tasks, '--hepdeck-reused-color', 0)).toBeDefined();
    await deck.screenshot('reused');
  });

  await test.step('a damaged cache is reported', async () => {
    expect(await tour.execute(DAMAGE_CACHE)).toBe('');
    const { cache_faults } = await lastRun();
    expect(cache_faults).toBeGreaterThan(0);
    await expect(deck.cache).toContainText(`${cache_faults} cache fault`);
    await deck.screenshot('faults');
  });

  await test.step('a failed run shows its error as text', async () => {
    const code = 'cluster.RDataFrame("Events", [urls[0], urls[1] + "<b>gone"]).Count().GetValue()';
    expect(await tour.execute(code)).toContain('Error');
    await expect(deck.latestRun).toContainText('Failed');
    await expect(deck.latestRun.getByRole('alert')).toContainText('<b>gone');
    await expect(tasks).toContainText(/\d failed/);
    await deck.screenshot('failed');
  });

  await test.step('skipped files are listed, with advice', async () => {
    const files = '[urls[0], urls[1] + "<b>gone"]';
    await tour.execute(`cluster.RDataFrame("Events", ${files}, on_bad_file="skip").Count().GetValue()`);
    await deck.latestRun.getByText('leaves out 1 of 2 files').click();
    await expect(deck.latestRun.getByRole('listitem')).toContainText('<b>gone');
    await expect(deck.latestRun).toContainText((await lastRun()).advice?.text ?? 'advice');
    await deck.screenshot('skipped');
  });

  await test.step('Cancel ends an endless run and frees the workers', async () => {
    const endless = tour.execute(ENDLESS);
    await expect(tasks).toContainText('2 running');
    await deck.screenshot('cancel');
    await deck.latestRun.getByRole('button', { name: 'Cancel' }).click();
    expect(await endless).toBe('RunCancelledError');
    await expect(deck.latestRun).toContainText('Cancelled');
    await expect(tasks).not.toContainText('running');
  });

  await test.step('the widget under a cell tells what the run waits for, and cancels it', async () => {
    await tour.select('connect');
    await tour.write(`display(cluster)\n${ENDLESS}`);
    await tour.run();
    await expect(clusterWidget).toContainText('2 of 2 workers ready');
    await expect(runWidget).toContainText('Compiling');
    await expect(tasks).toContainText('running');
    await deck.screenshot('widgets');
    await deck.expectAccessible();
    await runWidget.getByRole('button', { name: 'Cancel' }).press('Enter');
    await expect(tour.activeCell).toContainText(/Run cancelled after.*The run was cancelled/s);
    await expect(tasks).not.toContainText('running');
    await deck.screenshot('cell-cancelled');
  });

  await tryDataViews(page, deck, tour);

  await test.step("scale from the cluster's widget, and stop while a run waits for workers", async () => {
    await deck.show('tour.ipynb');
    await deck.openSidebar();
    await deck.press('local', 'Monitor');
    await tour.select('connect');
    await tour.write('cluster');
    await tour.run();
    await clusterWidget.getByLabel('Workers').fill('0');
    await clusterWidget.getByRole('button', { name: 'Scale' }).press('Enter');
    await expect(clusterWidget).toContainText('0 of 0 workers ready');
    await deck.expectWorkers('local', { requested: 0, running: 0, connected: 0, ready: 0 });
    const waiting = tour.execute('dimuon_spectrum()');
    await expect(deck.cluster('local')).toContainText('1 run in progress');

    await deck.press('local', 'Stop');
    await deck.dialog.getByRole('button', { name: 'Cancel' }).click();
    await deck.press('local', 'Stop');
    await deck.dialog.getByRole('button', { name: 'Stop' }).click();
    await expect(deck.sidebar).toContainText('No clusters');
    await expect(deck.runs).toContainText('The cluster "local" is not running');
    await expect(deck.latestRun).toContainText('Cancelled');
    expect(await waiting).toContain('Error');
    await expect(clusterWidget).toContainText('not connected');
    await deck.screenshot('stopped');
  });
});
