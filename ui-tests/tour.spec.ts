import { expect } from '@playwright/test';

import type { RunRecord } from '../labextension/src/api/shapes';
import { expectFigures, peak, spot } from './figures';
import { test } from './fixtures';
import { Tour } from './notebook';

const DAMAGE_CACHE = `
from hepdeck_model.home import cache_directory
largest = max(cache_directory().rglob("*"), key=lambda path: path.stat().st_size)
with largest.open("r+b") as file:
    file.seek(largest.stat().st_size // 2)
    file.write(b"damage")
_ = dimuon_spectrum()
`;

test('a newcomer takes the tour, and the monitor agrees with the kernel', async ({ page, deck }) => {
  const tour = new Tour(page);
  const lastRun = async () => JSON.parse(await tour.execute('print(cluster.last_run.model_dump_json())')) as RunRecord;
  const tasks = deck.view('Tasks');

  await test.step('start a cluster and connect to it', async () => {
    await tour.open();
    await tour.select('origin');
    await tour.run();
    await tour.finished();

    await deck.openSidebar();
    await deck.start();
    await tour.select('connect');
    const cells = (await tour.sources()).length;
    await deck.press('local', 'Insert code');
    await expect(tour.activeCell).toContainText('cluster = hepdeck.connect("local")');
    expect(await tour.sources()).toHaveLength(cells);
    await tour.run();
    await tour.finished();

    await deck.press('local', 'Monitor');
    await expect(deck.monitor).toContainText('No runs yet');
    await expect(tour.activeCell).toBeVisible();
    await deck.expectWorkers('local', { requested: 2, queued: 0, running: 2, connected: 2, ready: 2 });
    await deck.screenshot('ready');
  });

  const cold = await test.step('the first run is seen live, and reads from the origin', async () => {
    await tour.select('first-run');
    await tour.run();
    await expect(deck.latestRun).toContainText('Running');
    await expect(tasks).toContainText(/\d running/);
    await expect.poll(() => peak(deck.view('Network'), 'partial results')).toBeGreaterThan(1e5);
    await expect(deck.view('CPU')).toContainText('of 2 cores');
    await deck.screenshot('running');
    await tour.finished();

    const run = await lastRun();
    expect(run.bytes_from_origin).toBeGreaterThan(0);
    await expectFigures(deck.latestRun, run);
    await expect(deck.latestRun).toContainText(`${run.files} files · ${run.chunks} of ${run.chunks} chunks`);
    expect(await peak(deck.view('CPU'), 'Cores in use')).toBeGreaterThan(0);
    expect(await peak(deck.view('Cache'), 'From origin')).toBeGreaterThan(0);
    expect(await spot(tasks, '--hepdeck-origin-color')).toBeDefined();
    expect(await spot(tasks, '--hepdeck-cache-color')).toBeUndefined();
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();
    return run;
  });

  const expectBothRuns = await test.step('the second run comes from the cache', async () => {
    await tour.select('second-run');
    await tour.run();
    await tour.finished();
    const warm = await lastRun();
    expect(warm).toMatchObject({ bytes_from_origin: 0, hit_rate: 1, entries: cold.entries });
    await expect(tour.activeCell.locator('.jp-OutputArea img')).toBeVisible();

    const check = async () => {
      await expectFigures(deck.latestRun, warm);
      await expect(deck.earlierRuns).toHaveCount(1);
      await expectFigures(deck.earlierRuns, cold);
      await expect(deck.view('Cache')).toContainText('100% hit rate, 0 B from origin');
      await expect.poll(() => peak(deck.view('Cache'), 'From cache')).toBeGreaterThan(0);
      await expect.poll(() => spot(tasks, '--hepdeck-cache-color')).toBeDefined();
    };
    await check();
    return check;
  });

  await test.step('a reload brings the monitor back with its history', async () => {
    await page.notebook.save();
    await page.reload();
    await expectBothRuns();
    await tour.select('second-run');
    await deck.screenshot('light');
  });

  await test.step('the charts follow the theme', async () => {
    await page.theme.setDarkTheme();
    await expect.poll(() => spot(tasks, '--hepdeck-cache-color')).toBeDefined();
    await deck.screenshot('dark');
  });

  await test.step('the monitor fits a narrow and a wide window', async () => {
    const body = deck.monitor.locator('.hepdeck-Monitor-body');
    for (const width of [1000, 2400, 1600]) {
      await page.setViewportSize({ width, height: 950 });
      await page.evaluate(() => new Promise(requestAnimationFrame));
      await expect.poll(() => body.evaluate((node) => node.scrollWidth - node.clientWidth)).toBe(0);
      await deck.screenshot(`width-${width}`);
    }
  });

  await test.step('pointing at a task tells about it', async () => {
    // Again if need be: the bars move until the period stands still.
    await expect(async () => {
      await tasks.getByRole('img').hover({ position: await spot(tasks, '--hepdeck-cache-color') });
      expect(await tasks.innerText()).toMatch(/\.root: [\d.]+ s, [\d.]+ MB from cache, 0 B from origin/);
    }).toPass({ timeout: 60_000 });
  });

  await test.step('a shorter period leaves earlier tasks out', async () => {
    const done = async () => parseInt(await tasks.getByText(/\d+ done/).innerText());
    const all = await done();
    await deck.monitor.getByLabel('Period').selectOption('Latest run');
    await expect.poll(done).toBeLessThan(all);
    await deck.monitor.getByLabel('Period').selectOption('Recent runs');
  });

  await test.step("Dask's own dashboard shows the workers", async () => {
    const opened = page.context().waitForEvent('page');
    await deck.cluster('local').getByRole('link', { name: 'Dask dashboard' }).click();
    const dashboard = await opened;
    await expect(dashboard.locator('canvas').first()).toBeVisible();
    await dashboard.screenshot({ path: test.info().outputPath('dashboard.png') });
    await dashboard.getByRole('link', { name: 'Workers', exact: true }).click();
    // The page itself holds no data: that comes over the WebSocket.
    await expect(dashboard.getByText('worker-2').first()).toBeVisible();
    await dashboard.close();
  });

  await test.step('a damaged cache is reported', async () => {
    expect(await tour.execute(DAMAGE_CACHE)).toBe('');
    const { cache_faults } = await lastRun();
    expect(cache_faults).toBeGreaterThan(0);
    await expect(deck.view('Cache')).toContainText(`${cache_faults} cache fault`);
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
    const never = '"while (gSystem) gSystem->Sleep(50); return 1;"';
    const endless = tour.execute(`cluster.RDataFrame(16).Define("x", ${never}).Sum("x").GetValue()`);
    await expect(tasks).toContainText('2 running');
    await deck.screenshot('cancel');
    await deck.latestRun.getByRole('button', { name: 'Cancel' }).click();
    expect(await endless).toBe('RunCancelledError');
    await expect(deck.latestRun).toContainText('Cancelled');
    await expect(tasks).not.toContainText('running');
  });

  await test.step('scale, and stop while a run waits for workers', async () => {
    await deck.scale('local', 0);
    await deck.expectWorkers('local', { requested: 0, running: 0, connected: 0, ready: 0 });
    const waiting = tour.execute('dimuon_spectrum()');
    await expect(deck.cluster('local')).toContainText('1 run in progress');

    await deck.press('local', 'Stop');
    await deck.dialog.getByRole('button', { name: 'Cancel' }).click();
    await deck.press('local', 'Stop');
    await deck.dialog.getByRole('button', { name: 'Stop' }).click();
    await expect(deck.sidebar).toContainText('No clusters');
    await expect(deck.monitor).toContainText('The cluster "local" is not running');
    await expect(deck.latestRun).toContainText('Cancelled');
    expect(await waiting).toContain('Error');
    await deck.screenshot('stopped');
  });
});
