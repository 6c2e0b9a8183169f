import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect, type Locator, type TestInfo } from '@playwright/test';

/** hepdeck's parts of the page, found as a user finds them: by role and name. */
export class Deck {
  readonly sidebar: Locator;
  readonly monitor: Locator;
  readonly latestRun: Locator;
  readonly earlierRuns: Locator;
  readonly dialog: Locator;

  constructor(
    private readonly page: IJupyterLabPageFixture,
    private readonly testInfo: TestInfo,
  ) {
    this.sidebar = page.locator('#hepdeck-sidebar');
    this.monitor = page.locator('#hepdeck-monitor');
    this.latestRun = this.view('Latest run');
    this.earlierRuns = this.monitor.getByRole('table', { name: 'Earlier runs' }).locator('tbody tr');
    this.dialog = page.locator('.jp-Dialog');
  }

  view(name: string): Locator {
    return this.monitor.getByRole('region', { name, exact: true });
  }

  cluster(name: string): Locator {
    return this.sidebar.getByRole('listitem', { name, exact: true });
  }

  async openSidebar(): Promise<void> {
    await this.page.sidebar.openTab('hepdeck-sidebar');
  }

  /** A field of the launcher, by its title. */
  field(title: string): Locator {
    return this.sidebar.locator('.hepdeck-Launcher').getByLabel(title, { exact: true });
  }

  async pick(backend: string): Promise<void> {
    await this.field('Backend').selectOption({ label: backend });
  }

  /** Fill the launcher's fields, by their titles, and press Start. */
  async start(fields: Record<string, string> = {}): Promise<void> {
    // An earlier start that is still under way would clear the name.
    await expect(this.sidebar.getByRole('button', { name: 'Start', exact: true })).toBeEnabled();
    for (const [title, value] of Object.entries(fields)) {
      await this.field(title).fill(value);
    }
    await this.sidebar.getByRole('button', { name: 'Start', exact: true }).click();
  }

  async press(cluster: string, button: string): Promise<void> {
    await this.cluster(cluster).getByRole('button', { name: button }).click();
  }

  async stop(cluster: string): Promise<void> {
    await this.press(cluster, 'Stop');
    await expect(this.cluster(cluster)).toHaveCount(0);
  }

  async scale(cluster: string, workers: number, minimum?: number): Promise<void> {
    await this.press(cluster, 'Scale');
    await this.dialog.getByLabel('Workers').fill(String(workers));
    await this.dialog.getByLabel('Adaptive').setChecked(minimum !== undefined);
    if (minimum !== undefined) {
      await this.dialog.getByLabel('Shrink when idle to').fill(String(minimum));
    }
    await this.dialog.getByRole('button', { name: 'Scale' }).click();
  }

  /** Wait for these counts of workers, by their names on the card. */
  async expectWorkers(cluster: string, counts: Record<string, number>): Promise<void> {
    for (const [count, workers] of Object.entries(counts)) {
      await expect(this.cluster(cluster).locator(`[data-field=${count}] dd`), count).toHaveText(String(workers));
    }
  }

  /** Unfold a cluster's jobs, and give them. */
  async jobs(cluster: string): Promise<Locator> {
    await this.cluster(cluster).getByText('Jobs:').click();
    return this.cluster(cluster).getByRole('listitem');
  }

  async closeDialog(): Promise<void> {
    await this.dialog.getByRole('button', { name: 'Close', exact: true }).click();
  }

  /** JupyterLab's own dialog about a lost server may come at any moment. */
  async ignoreLostServer(): Promise<void> {
    await this.page.addLocatorHandler(this.dialog.filter({ hasText: 'Server Connection Error' }), (dialog) =>
      dialog.getByRole('button', { name: /Close|Dismiss/ }).click(),
    );
  }

  /** For people to look at; nothing compares them. */
  async screenshot(name: string): Promise<void> {
    await this.page.mouse.move(0, 0);
    await this.page.screenshot({ path: this.testInfo.outputPath(`${name}.png`) });
  }
}
