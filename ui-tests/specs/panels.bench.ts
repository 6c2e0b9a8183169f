/** Measures the panels for benchmarks/parts/panels.py. The figures go to the file that HEPDECK_FIGURES names. */

import { expect } from '@playwright/test';
import { writeFileSync } from 'node:fs';

import { test } from '../support/fixtures';

const WORKERS = 500;
const TASKS = 100_000;
const FURTHER_TASKS = 40_000;
const TASKS_A_SECOND = 3000;
const HIDDEN_SECONDS = 4;
const BUSIEST_SECONDS = 5;

test('the panels under a large run', async ({ page, ui, server }) => {
  const frames: { time: number; bytes: number; isPanelData: boolean }[] = [];
  page.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => {
      if (socket.url().includes('hepdeck')) {
        frames.push({
          time: Date.now() / 1000,
          bytes: Buffer.byteLength(payload),
          isPanelData: payload.includes('"type":"picture"'),
        });
      }
    }),
  );
  await page.request.post(`${server.url}/hepdeck/api/clusters`, {
    data: { backend: 'local', options: { workers: 0 } },
  });
  // Reload, since the page's WebSocket opened before the listener above was added.
  await ui.load();
  await page.evaluate(async () => {
    const { commands, shell } = window.jupyterapp;
    await commands.execute('hepdeck:open-monitor');
    const network = [...shell.widgets('main')].find(({ id }) => id === 'hepdeck-network-panel');
    if (network) {
      shell.add(network, 'main', { mode: 'split-left' });
    }
  });
  await expect(ui.runs).toContainText('No runs yet');
  await expect(ui.network).toContainText('No worker has reported');

  const session = await page.context().newCDPSession(page.mainFrame());
  const memory = {
    'page, JavaScript heap': [] as number[],
    'Jupyter server': [] as number[],
    supervisor: [] as number[],
  };
  async function recordMemory(): Promise<void> {
    await session.send('HeapProfiler.collectGarbage');
    memory['page, JavaScript heap'].push((await session.send('Runtime.getHeapUsage')).usedSize);
    memory['Jupyter server'].push(server.memory());
    memory.supervisor.push(server.memory('local'));
  }
  await recordMemory();

  const seen = await ui.cpu.evaluateHandle((panel) => {
    const seen = { stall: 0, delays: [] as number[], changes: 0 };
    new PerformanceObserver((list) => {
      seen.stall = Math.max(seen.stall, ...list.getEntries().map(({ duration }) => duration));
    }).observe({ type: 'longtask' });
    // The feeder gives the first worker a CPU load that is the time of the sample, modulo 10 s.
    let last: string | undefined;
    new MutationObserver(() => {
      const shown = panel.querySelector('tbody td')?.textContent;
      if (shown && shown !== last) {
        last = shown;
        requestAnimationFrame(() => setTimeout(() => seen.delays.push((Date.now() / 1000 - Number(shown)) % 10)));
      }
    }).observe(panel, { subtree: true, characterData: true, childList: true });
    const counter = new MutationObserver((changes) => (seen.changes += changes.length));
    for (const each of document.querySelectorAll('.hepdeck-Monitor')) {
      counter.observe(each, { subtree: true, characterData: true, childList: true, attributes: true });
    }
    return seen;
  });

  const run = (kind: string, tasks: number) => `${kind}:${tasks}:${tasks / TASKS_A_SECOND}`;
  const feeder = server.feed('local', WORKERS, run('cold', TASKS), run('warm', FURTHER_TASKS));
  await feeder.next();
  const { stall, delays } = await seen.jsonValue();
  const shown = frames.slice(frames.findIndex(({ bytes }) => bytes > 10_000));
  await ui.screenshot('busy');
  await recordMemory();

  // A launcher in front of each panel hides it, while the second run goes on.
  const further = feeder.next();
  await page.evaluate(async () => {
    for (const { id } of document.querySelectorAll('.hepdeck-Monitor')) {
      await window.jupyterapp.commands.execute('launcher:create', { ref: id, activate: true });
    }
  });
  await page.waitForFunction(() =>
    [...window.jupyterapp.shell.widgets('main')].every((tab) => !(tab.hasClass('hepdeck-Monitor') && tab.isVisible)),
  );
  await page.waitForTimeout(1000);
  const before = { frames: frames.length, changes: (await seen.jsonValue()).changes };
  await page.waitForTimeout(1000 * HIDDEN_SECONDS);
  const hidden = {
    seconds: HIDDEN_SECONDS,
    updates: frames.slice(before.frames).filter(({ isPanelData }) => isPanelData).length,
    changes: (await seen.jsonValue()).changes - before.changes,
  };
  await page.evaluate(() => window.jupyterapp.commands.execute('hepdeck:open-monitor'));
  await further;
  await expect(ui.tasks).toContainText('100,000 done');
  await recordMemory();

  const bytesIn = (start: number, seconds: number) =>
    shown.reduce((sum, { time, bytes }) => (time >= start && time < start + seconds ? sum + bytes : sum), 0);
  const [start, stop] = [shown[0]?.time ?? 0, shown.at(-1)?.time ?? 0];
  const figures = {
    workers: WORKERS,
    tasks: TASKS,
    further_tasks: FURTHER_TASKS,
    stall_ms: stall,
    mean_rate: bytesIn(start, stop - start) / (stop - start),
    peak_rate: Math.max(...shown.map(({ time }) => bytesIn(time, BUSIEST_SECONDS))) / BUSIEST_SECONDS,
    delays,
    memory,
    hidden,
  };
  writeFileSync(process.env.HEPDECK_FIGURES ?? test.info().outputPath('figures.json'), JSON.stringify(figures));
});
