import type { INotebookContent } from '@jupyterlab/nbformat';
import { expect, type Locator } from '@playwright/test';

import type { RunRecord } from '../../labextension/src/lab/api/shapes';
import { testDatasetView, testRestoredDatasetView } from '../support/dataset-steps';
import { testLiveCuts, testLiveCutsWithoutCluster } from '../support/explore-steps';
import { expectFigures, findPixel, peak } from '../support/figures';
import { test } from '../support/fixtures';
import { testHistory } from '../support/history-steps';
import { testInspector } from '../support/inspector-steps';
import { ENDLESS, Tour } from '../support/notebook';
import { testRestoredStack, testStacks } from '../support/stack-steps';
import { LAPTOP } from '../support/ui';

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

test('a newcomer takes the tour, and the panels agree with the kernel', async ({ page, ui, server }) => {
  const tour = new Tour(page);
  const lastRun = async () => JSON.parse(await tour.execute('print(cluster.last_run.model_dump_json())')) as RunRecord;
  const tasks = ui.tasks;
  const runWidget = tour.activeCell.locator('.hepdeck-run');
  const clusterWidget = page.locator('.hepdeck-cluster');

  await test.step('start a cluster and connect to it', async () => {
    // Three clicks on a fresh page, the last of which makes a notebook.
    await page.locator('.jp-LauncherCard').getByText('Cluster', { exact: true }).click();
    await ui.screenshot('launcher');
    await ui.start();
    await ui.press('local', 'Connect');
    await expect(tour.activeCell).toContainText('cluster = hepdeck.connect("local")');
    await tour.finished();
    expect(await tour.execute('print(cluster.name)')).toBe('local\n');
    await tour.save();
    await page.evaluate(() => window.jupyterapp.shell.currentWidget?.dispose());

    await tour.open();
    await tour.runCell('origin');
    await tour.select('connect');
    const cells = (await tour.sources()).length;
    await ui.press('local', 'Connect');
    await tour.finished();
    expect(await tour.sources()).toHaveLength(cells);

    await ui.press('local', 'Monitor');
    await expect(ui.runs).toContainText('No runs yet');
    await expect(tour.activeCell).toBeVisible();
    await ui.expectWorkers('local', { requested: 2, queued: 0, running: 2, connected: 2, ready: 2 });
    await ui.screenshot('ready');
  });

  const cold = await test.step('the first run is seen live, and reads from the origin', async () => {
    await tour.select('first-run');
    await tour.run();
    // Check all of these at once, since the run does not wait.
    const expected: [Locator, RegExp][] = [
      [ui.latestRun, /Running/],
      [tasks, /\d running/],
      [ui.cpu, /of 2 cores/],
      [ui.status, /^local: 2 of 2 workers, 1 run$/],
      [runWidget, /entries · \d\/8 files · [\d,]+ events\/s · hit rate \d+%, [\d.]+ MB from origin · about .* left/],
    ];
    await Promise.all(expected.map(([place, text]) => expect(place).toHaveText(text)));
    await expect.poll(() => peak(ui.cache, 'Origin')).toBeGreaterThan(1e5);
    await ui.screenshot('running');
    await tour.finished();

    const run = await lastRun();
    expect(run.bytes_from_origin).toBeGreaterThan(0);
    await expectFigures(ui.latestRun, run);
    await expect(ui.latestRun).toContainText(`${run.files} files · ${run.chunks} of ${run.chunks} chunks`);
    await expect(tour.activeCell).toContainText(
      `Run done: ${run.entries.toLocaleString('en')} entries of ${run.files} files`,
    );
    await expect(runWidget).toHaveCount(0);
    expect(await peak(ui.cpu, 'Cores')).toBeGreaterThan(0);
    await expect(ui.cache.locator('[data-source=origin] data')).toHaveAttribute('value', String(run.bytes_from_origin));

    // The relay also counts XRootD's own messages, and the workers the results that they pass on.
    const relayed = Number(await tour.execute(RELAYED));
    expect(run.bytes_from_origin / relayed).toBeCloseTo(1, 1);
    await ui.show('Network');
    const traffic = async () => Number(await ui.network.locator('data').getAttribute('value'));
    await expect.poll(async () => Math.abs((await traffic()) / relayed - 1)).toBeLessThan(0.02);
    await ui.screenshot('network');
    await ui.show('CPU & Memory');
    expect(await findPixel(tasks, '--hepdeck-origin-color')).toBeDefined();
    expect(await findPixel(tasks, '--hepdeck-cache-color')).toBeUndefined();
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();
    return run;
  });

  const expectBothRuns = await test.step('the second run comes from the cache', async () => {
    await tour.runCell('second-run');
    const warm = await lastRun();
    expect(warm).toMatchObject({ bytes_from_origin: 0, hit_rate: 1, entries: cold.entries });
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();

    const check = async () => {
      await expectFigures(ui.latestRun, warm);
      await ui.inHistory(async () => {
        await expect(ui.history).toHaveCount(2);
        await expectFigures(ui.history.last(), cold);
      });
      await expect(ui.cache).toContainText('100% hit rate, 0 B from origin');
      await expect.poll(() => peak(ui.cache, 'Disk cache')).toBeGreaterThan(0);
      await expect.poll(() => findPixel(tasks, '--hepdeck-cache-color')).toBeDefined();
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

    await ui.load();
    await ui.show('Runs'); // JupyterLab may have saved its layout while History was in front
    await expectBothRuns();
    await tour.select('second-run');
    await ui.screenshot('tour');
  });

  await test.step('a click on a task tells about it', async () => {
    // Retry if need be: the bars move until the period stands still.
    await expect(async () => {
      const timeline = tasks.getByRole('img', { name: 'Tasks of each worker' });
      await timeline.click({ position: await findPixel(tasks, '--hepdeck-cache-color') });
      await expect(ui.chosenTask).toContainText(
        /File.*\.rootEntries0 to 150,000.*CPU.*Memory[\d.]+ [MG]BFrom cache[\d.]+ MBFrom origin0 B/,
        { timeout: 5000 },
      );
    }).toPass({ timeout: 60_000 });
    await ui.screenshot('task');
  });

  await test.step('a worker has its own chart', async () => {
    await ui.cpu.getByRole('button', { name: 'worker-2', exact: true }).press('Enter');
    await expect(ui.cpu.getByRole('heading')).toHaveText('worker-2');
    await ui.cpu.getByRole('button', { name: 'Show all' }).press('Enter');
    await expect(ui.cpu.getByRole('heading')).toHaveText('All workers');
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
    await ui.command("Show Dask's Panes");
    await page.locator('#dask-dashboard-launcher').getByRole('button', { name: 'Workers', exact: true }).click();
    const pane = page.locator('.dask-DaskDashboard-widget');
    // The page itself holds no data: that comes over the WebSocket.
    await expect(pane.frameLocator('iframe').getByText('worker-2').first()).toBeVisible();
    await ui.screenshot('dask');
    expect([...hosts].filter(Boolean)).toEqual([new URL(page.url()).host]);
    await page.getByRole('main').getByRole('tab', { name: 'Workers' }).locator('.lm-TabBar-tabCloseIcon').click();
    await ui.openSidebar();
    const link = ui.cluster('local').getByRole('link', { name: 'Dask dashboard' });
    expect((await page.request.get((await link.getAttribute('href')) ?? '')).ok()).toBe(true);
  });

  await test.step('the third run computes nothing', async () => {
    await tour.runCell('third-run');
    await expect(tour.activeCell).toContainText('8 of 8 chunks from stored results');
    await expect(ui.latestRun).toContainText('Stored results stood in for 8 of 8 chunks.');
    await expect(ui.latestRun).toContainText('Hit ratereused');
    await expect(ui.cache).toContainText('All reused');
    await expect.poll(() => findPixel(tasks, '--hepdeck-reused-color')).toBeDefined();
    await ui.screenshot('reused');
  });

  await test.step('a damaged cache is reported', async () => {
    expect(await tour.execute(DAMAGE_CACHE)).toBe('');
    const { cache_faults } = await lastRun();
    expect(cache_faults).toBeGreaterThan(0);
    await expect(ui.cache).toContainText(`${cache_faults} cache fault`);
    await ui.screenshot('faults');
  });

  await test.step('a failed run shows its error as text', async () => {
    const code = 'cluster.RDataFrame("Events", [urls[0], urls[1] + "<b>gone"]).Count().GetValue()';
    expect(await tour.execute(code)).toContain('Error');
    await expect(ui.latestRun).toContainText('Failed');
    await expect(ui.latestRun.getByRole('alert')).toContainText('<b>gone');
    await expect(tasks).toContainText(/\d failed/);
    await ui.screenshot('failed');
  });

  await test.step('skipped files are listed, with advice', async () => {
    const files = '[urls[0], urls[1] + "<b>gone"]';
    await tour.execute(`cluster.RDataFrame("Events", ${files}, on_bad_file="skip").Count().GetValue()`);
    await ui.latestRun.getByText('leaves out 1 of 2 files').click();
    await expect(ui.latestRun.getByRole('listitem')).toContainText('<b>gone');
    await expect(ui.latestRun).toContainText((await lastRun()).advice?.text ?? 'advice');
    await ui.screenshot('skipped');
  });

  await test.step('Cancel ends an endless run and frees the workers', async () => {
    const endless = tour.execute(ENDLESS);
    await expect(tasks).toContainText('2 running');
    await ui.screenshot('cancel');
    await ui.latestRun.getByRole('button', { name: 'Cancel' }).click();
    expect(await endless).toBe('RunCancelledError');
    await expect(ui.latestRun).toContainText('Cancelled');
    await expect(tasks).toContainText(/\d cut off/);
    await expect(tasks).not.toContainText('running');
  });

  await test.step('the widget under a cell tells what the run waits for, and cancels it', async () => {
    await tour.select('connect');
    await tour.write(`display(cluster)\n${ENDLESS}`);
    await tour.run();
    await expect(clusterWidget).toContainText('2 of 2 workers ready');
    await expect(runWidget).toContainText('Compiling');
    await expect(tasks).toContainText('running');
    await ui.screenshot('widgets');
    await ui.expectAccessible();
    await runWidget.getByRole('button', { name: 'Cancel' }).press('Enter');
    await expect(tour.activeCell).toContainText(/Run cancelled after.*The run was cancelled/s);
    await expect(tour.activeCell).not.toContainText('Traceback');
    await expect(tasks).not.toContainText('running');
    await ui.screenshot('cell-cancelled');
  });

  await test.step('a run keeps its progress and Cancel after a reload, although the notebook was saved before it', async () => {
    await tour.write(ENDLESS);
    await page.evaluate(() => window.jupyterapp.commands.execute('notebook:clear-cell-output'));
    await tour.save();
    await tour.run();
    await expect(runWidget).toContainText('Compiling');
    await tour.reload(ui);
    await tour.select('connect');
    await expect(runWidget).toContainText('Compiling');
    await ui.screenshot('reloaded');
    await runWidget.getByRole('button', { name: 'Cancel' }).click();
    await expect(tour.activeCell).toContainText('Run cancelled after');
    await expect(runWidget).toHaveCount(0);
  });

  await testHistory(page, ui, tour);
  await testLiveCuts(page, ui, tour);
  const urls = await testDatasetView(page, ui, tour);
  await testStacks(page, ui, tour);
  await testInspector(page, ui, tour, urls);
  await testRestoredDatasetView(page, ui);

  await test.step("scale from the cluster's widget, and stop while a run waits for workers", async () => {
    await ui.show('tour.ipynb');
    await ui.openSidebar();
    await ui.press('local', 'Monitor');
    await tour.select('connect');
    await tour.write('cluster');
    await tour.run();
    await clusterWidget.getByRole('button', { name: 'Scale' }).press('Enter');
    await ui.submitScale(0);
    await expect(clusterWidget).toContainText('0 of 0 workers ready');
    await ui.expectWorkers('local', { requested: 0, running: 0, connected: 0, ready: 0 });
    const waiting = tour.execute('dimuon_spectrum()');
    await expect(ui.cluster('local')).toContainText('1 run in progress');

    await ui.press('local', 'Stop');
    await ui.dialog.getByRole('button', { name: 'Cancel' }).click();
    await ui.press('local', 'Stop');
    await ui.dialog.getByRole('button', { name: 'Stop' }).click();
    await expect(ui.sidebar).toContainText('No clusters');
    await expect(ui.runs).toContainText('The cluster "local" is not running');
    await expect(ui.latestRun).toContainText('Cancelled');
    expect(await waiting).toBe('ClusterLostError');
    await expect(clusterWidget).toContainText('not running');
    await ui.screenshot('stopped');
  });

  await page.setViewportSize(LAPTOP);
  await testRestoredStack(page, ui);
  await testLiveCutsWithoutCluster(page, ui, tour);
});
