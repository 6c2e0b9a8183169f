/** Measures live cuts for benchmarks/parts/explore.py. The figures go to the file that HEPDECK_FIGURES names. */

import { expect } from '@playwright/test';
import { writeFileSync } from 'node:fs';
import * as path from 'node:path';

import { LiveCuts } from '../support/explore-steps';
import { test } from '../support/fixtures';
import { Tour } from '../support/notebook';

const DRAGS = 7;
const FRAME_MILLISECONDS = 16;
const [JET_PT, JET_ETA, B_TAG] = ['Jet_pt >', 'abs(Jet_eta) <', 'Jet_btagCSVV2[good] >'];

const START = `
import json, sys
sys.path.insert(0, ${JSON.stringify(path.join(__dirname, '../..'))})
import ROOT, hepdeck
from benchmarks.analysis import book_ttbar
cluster = hepdeck.start("local", workers=${process.env.HEPDECK_WORKERS ?? 2})
cluster.wait()
_, histograms, variations = book_ttbar(cluster.RDataFrame("Events", ${process.env.HEPDECK_URLS ?? '[]'}))
`;
const TIMED = `
import time
answer_to, spent = view._answer_to, []
def timed(question):
    began = time.perf_counter()
    answer = answer_to(question)
    spent.append([time.perf_counter() - began, cluster.last_run.seconds])
    return answer
view._answer_to = timed
`;
const CONTENTS = 'print(json.dumps({plot.name: plot.contents for plot in view._view.answer.results.plots}))';

test('live cuts on the ttbar analysis', async ({ page, ui }) => {
  const tour = new Tour(page);
  const cuts = new LiveCuts(page, tour.activeCell);
  await page.setViewportSize({ width: 1366, height: 768 });
  await tour.open();
  expect(await tour.execute(START)).toBe('');
  await tour.select('explore');
  const seen = await page.evaluateHandle(() => {
    const seen = { stall: 0 };
    new PerformanceObserver((list) => {
      seen.stall = Math.max(seen.stall, ...list.getEntries().map(({ duration }) => duration));
    }).observe({ type: 'longtask' });
    return seen;
  });

  async function show(histograms: string): Promise<void> {
    await tour.write(`view = hepdeck.explore(${histograms})\nview`);
    await tour.run();
    await expect(cuts.view).toHaveCount(0);
    await tour.finished();
    await cuts.settled();
    await tour.execute(TIMED);
  }

  /** Move a slider through these values, one in each frame, and return the seconds from its release to the painting. */
  async function timed(name: string, values: number[]): Promise<number> {
    const place = await cuts.places(name);
    const painted = await cuts.status.evaluateHandle((status) => ({
      seconds: new Promise<number>((resolve) => {
        const onRelease = ({ timeStamp }: Event) => {
          const look = () => {
            if (status.textContent === 'Up to date') {
              observer.disconnect();
              requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - timeStamp) / 1000)));
            }
          };
          const observer = new MutationObserver(look);
          observer.observe(status, { subtree: true, characterData: true, childList: true });
          look();
        };
        document.addEventListener('pointerup', onRelease, { once: true, capture: true });
      }),
    }));
    await page.mouse.move(...place(Number(await cuts.slider(name).inputValue())));
    await page.mouse.down();
    for (const value of values) {
      await page.waitForTimeout(FRAME_MILLISECONDS);
      await page.mouse.move(...place(value));
    }
    await page.mouse.up();
    const seconds = await painted.evaluate(({ seconds }) => seconds);
    await page.waitForTimeout(1000);
    return seconds;
  }

  // Each drag ends on a new value, for which no result is stored.
  const seconds: Record<string, number[][]> = {};
  async function series(title: string, name: string, valuesOf: (drag: number) => number[]): Promise<void> {
    const times: number[][] = (seconds[title] = []);
    for (let drag = 0; drag < DRAGS; drag++) {
      const whole = await timed(name, valuesOf(drag));
      times.push([whole, ...(JSON.parse(await tour.execute('print(spent[-1])')) as number[])]);
    }
    await cuts.view.getByRole('button', { name: 'Reset' }).click();
    await cuts.settled();
  }
  const sweep = (drag: number) => Array.from({ length: 15 }, (_, step) => 2.4 - 0.25 * drag - (0.25 * (step + 1)) / 15);

  await show('histograms');
  await series("the last cut's b tag", B_TAG, (drag) => [0.75 - 0.05 * drag]);
  await series("the jets' momentum", JET_PT, (drag) => [28 + 2 * drag]);
  await series("the jets' acceptance, released in mid-motion", JET_ETA, sweep);
  await show('variations');
  await series("the jets' momentum, with two variations", JET_PT, (drag) => [27 + 2 * drag]);
  await timed(JET_PT, [22]);
  await ui.screenshot('ttbar');

  const figures = {
    seconds,
    stall_ms: (await seen.jsonValue()).stall,
    jet_pt: Number(await cuts.field(JET_PT).inputValue()),
    contents: JSON.parse(await tour.execute(CONTENTS)) as unknown,
  };
  writeFileSync(process.env.HEPDECK_FIGURES ?? test.info().outputPath('figures.json'), JSON.stringify(figures));
});
