/** The parts of live cuts that compile much, on a cluster of their own. tour.spec.ts has the rest. */

import { expect } from '@playwright/test';

import { LiveCuts, WEIGHTED } from '../support/explore-steps';
import { test } from '../support/fixtures';
import { Tour } from '../support/notebook';
import { QUICK_ROOT } from '../support/server';
import { LAPTOP } from '../support/ui';

const START = `
import hepdeck, ROOT, numpy as np, uproot
cluster = hepdeck.start("local", workers=1)
m = np.arange(1000.0)
with uproot.recreate("top.root") as file:
    file.mktree("Events", {"m": "float64", "n": "int32", "genWeight": "float64"}).extend(
        {"m": m, "n": m.astype("int32") % 4, "genWeight": np.full(1000, 2.0)}
    )
`;
// Below 5, each entry takes an hour.
const ENDLESS_WHEN_LOOSE = `
slow = cluster.RDataFrame(8).Filter("rdfentry_ > 5").Filter("rdfentry_ > 5u || sleep(3600)").Define("x", "1.0 * rdfentry_")
hepdeck.explore(slow.Histo1D(("x", "", 8, 0, 8), "x"))
`;

test.use({ variables: QUICK_ROOT, viewport: LAPTOP });

test('live cuts list events, survive failures, and work in the dataset view', async ({ page, ui }) => {
  const tour = new Tour(page);
  const cuts = new LiveCuts(page, tour.activeCell);
  await tour.open();
  expect(await tour.execute(START)).toBe('');
  await tour.select('explore');
  await tour.write(WEIGHTED);
  await tour.run();
  await cuts.settled();

  await test.step('a bin lists its events, with any column', async () => {
    await cuts.bins.press('End');
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.press('ArrowLeft');
    const content = parseFloat((await cuts.bins.getAttribute('aria-valuetext'))?.split(': ')[1] ?? '');
    await page.keyboard.press('Enter');
    const events = cuts.view.getByRole('region', { name: 'Events', exact: true });
    await expect(events).toContainText(`The first 100 of ${Math.round(content / 0.6)} events`);
    await expect(events.locator('tbody tr').first()).toHaveText(/\.root\d+9\d\.\d+0\.6$/);
    await events.getByLabel('Column to add').fill('Muon_pr');
    await page.keyboard.press('Enter');
    await expect(events.getByRole('alert')).toContainText('Did you mean');
    await events.getByLabel('Column to add').fill('Muon_pt');
    await page.keyboard.press('Enter');
    await expect(events.locator('tbody tr').first()).toHaveText(/0\.6\[[\d.]+, [\d.]+\]$/);
    await ui.screenshot('explore-events');
    await ui.expectAccessible();
    await cuts.bins.click({ position: { x: 60, y: 100 } });
    await expect(events).toContainText(/from 0 to 10.*Muon_pt.*The first 100/s);
    await events.getByRole('button', { name: 'Close' }).press('Enter');
  });

  await test.step('without the filter that guards an index, the plots are out of date and the view says why', async () => {
    await cuts.view.getByRole('switch', { name: 'Two muons' }).press('Space');
    await expect(cuts.view.getByRole('alert')).toContainText(/guards an index.*Muon_charge/s);
    await expect(cuts.status).toHaveText('Out of date');
    await expect(cuts.figures).toContainText('Out of date');
    await ui.screenshot('explore-failed');
    await ui.expectAccessible();
    await page.keyboard.press('Space');
    await cuts.settled();
  });

  await test.step('a change waits for a lost connection to the kernel', async () => {
    await tour.disconnect();
    await cuts.slider('Max(Muon_pt) >').press('ArrowRight');
    await expect(cuts.view).toContainText('The kernel is disconnected');
    await page.evaluate(() => window.jupyterapp.commands.execute('notebook:reconnect-to-kernel'));
    await cuts.settled();
    await expect(cuts.flow.nth(3)).toContainText('Max(Muon_pt) > 8.1');
  });

  await test.step('a newer request replaces a run that would never end', async () => {
    await tour.write(ENDLESS_WHEN_LOOSE);
    await tour.run();
    const slider = cuts.slider('rdfentry_ >').first();
    await slider.press('ArrowLeft');
    await expect(cuts.view.getByRole('button', { name: 'Cancel' })).toBeVisible();
    await ui.screenshot('explore-waiting');
    await slider.press('ArrowRight');
    await slider.press('ArrowRight');
    await cuts.settled();
    expect(await cuts.contents()).toEqual([0, 0, 0, 0, 0, 0, 0, 1]);
  });

  const tab = page.getByRole('tabpanel', { name: 'top.root' });
  const inTab = new LiveCuts(page, tab);
  const button = (name: string) => tab.getByRole('button', { name, exact: true });
  const field = (name: string) => tab.getByLabel(name, { exact: true });
  async function plotAndExplore(): Promise<void> {
    await button('Plot').press('Enter');
    await expect(button('Live cuts')).toBeEnabled();
    await button('Live cuts').press('Enter');
    await expect(button('Back to the form')).toBeFocused();
    await inTab.settled();
  }

  await test.step("the dataset view's plot gets a switch for each condition", async () => {
    await page.evaluate(() =>
      window.jupyterapp.commands.execute('docmanager:open', { path: 'top.root' }).then(() => null),
    );
    await tab.getByRole('gridcell', { name: 'm', exact: true }).click();
    for (const [name, text] of Object.entries({ Bins: '4', From: '0', To: '1000', Filter: 'n && m >= 100 && n < 3' })) {
      await field(name).fill(text);
    }
    await plotAndExplore();
    await inTab.field('m ≥').fill('400');
    await inTab.view.getByRole('switch', { name: 'n < 3' }).click();
    await inTab.settled();
    expect(await inTab.contents()).toEqual([0, 75, 187, 188]);
    await ui.screenshot('explore-dataset');
    await ui.expectAccessible();
  });

  await test.step('its cuts move again once a stopped cluster is back', async () => {
    await tour.execute('cluster.stop()');
    await expect(tab).toContainText('The cluster "local" is not running. Start it');
    await inTab.view.getByRole('switch', { name: 'n < 3' }).click();
    await expect(inTab.status).toHaveText('Out of date');
    await expect(button('Copy to notebook')).toBeEnabled();
    await ui.screenshot('explore-dataset-stopped');
    await tour.execute('cluster = hepdeck.start("local", workers=1)');
    await expect(inTab.flow.last()).toHaveText(/^n < 3300/);
    await button('Back to the form').press('Enter');
    await expect(button('Plot')).toBeFocused();
  });

  await test.step('a stack has yields that are scaled to the luminosity', async () => {
    await field('Kind').selectOption('Stacked samples');
    const sample = tab.getByRole('group', { name: 'Sample 1' });
    await field('Luminosity').fill('2/fb');
    await sample.getByLabel('Name', { exact: true }).fill('top');
    await sample.getByLabel('Cross-section', { exact: true }).fill('3 pb');
    await sample.getByLabel('Files', { exact: true }).fill('top.root');
    await plotAndExplore();
    // 3 pb and 2 inverse fb are 6,000 events, and 450 of 1,000 pass.
    await expect(inTab.flow.first()).toHaveText('All events1,0006,000 ± 190');
    await expect(inTab.flow.last()).toHaveText(/^n < 34502,700 ± 127/);
    await ui.screenshot('explore-stack');
    await button('Copy to notebook').press('Enter');
    await expect(tour.activeCell).toContainText('import hepdeck');
    await tour.run();
    await cuts.settled();
    await expect(cuts.flow.last()).toHaveText(/^n < 34502,700 ± 127/);
  });
});
