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

  /** Fill the launcher's fields, by their titles, and press Start. */
  async start(fields: Record<string, string> = {}): Promise<void> {
    for (const [title, value] of Object.entries(fields)) {
      await this.sidebar.locator('form').getByLabel(title, { exact: true }).fill(value);
    }
    await this.sidebar.getByRole('button', { name: 'Start', exact: true }).click();
  }

  async press(cluster: string, button: string): Promise<void> {
    await this.cluster(cluster).getByRole('button', { name: button }).click();
  }

  async scale(cluster: string, workers: number): Promise<void> {
    await this.press(cluster, 'Scale');
    await this.dialog.getByRole('spinbutton').fill(String(workers));
    await this.dialog.getByRole('button', { name: 'Scale' }).click();
  }

  /** Wait until that many workers are requested, connected and ready. */
  async expectWorkers(cluster: string, workers: number): Promise<void> {
    await expect(this.cluster(cluster).getByRole('definition')).toHaveText(Array<string>(3).fill(String(workers)));
  }

  /** For people to look at; nothing compares them. */
  async screenshot(name: string): Promise<void> {
    await this.page.mouse.move(0, 0);
    await this.page.screenshot({ path: this.testInfo.outputPath(`${name}.png`) });
  }
}
