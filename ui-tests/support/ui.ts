import { AxeBuilder } from '@axe-core/playwright';
import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import { expect, type Locator, type TestInfo } from '@playwright/test';

const HEPDECK_PARTS = [
  '#hepdeck-sidebar, .hepdeck-Monitor, .hepdeck-DataView, .hepdeck-Status',
  '.hepdeck-Dialog, .hepdeck-Confirm, .hepdeck-run, .hepdeck-cluster',
].join();
const MAX_TABS = 60;

export const LAPTOP = { width: 1366, height: 768 };

/** hepdeck's parts of the page, found as a user finds them: by role and name. */
export class HepdeckUi {
  readonly sidebar: Locator;
  readonly runs: Locator;
  readonly tasks: Locator;
  readonly cache: Locator;
  readonly cpu: Locator;
  readonly network: Locator;
  readonly latestRun: Locator;
  readonly historyPanel: Locator;
  readonly history: Locator;
  readonly chosenTask: Locator;
  readonly status: Locator;
  readonly notices: Locator;
  readonly dialog: Locator;

  constructor(
    private readonly page: IJupyterLabPageFixture,
    private readonly testInfo: TestInfo,
  ) {
    this.sidebar = page.locator('#hepdeck-sidebar');
    this.runs = page.locator('#hepdeck-runs-panel');
    this.tasks = page.locator('#hepdeck-tasks-panel');
    this.cache = page.locator('#hepdeck-cache-panel');
    this.cpu = page.locator('#hepdeck-cpu-panel');
    this.network = page.locator('#hepdeck-network-panel');
    this.latestRun = this.runs.getByRole('region', { name: 'Latest run' });
    this.historyPanel = page.locator('#hepdeck-history-panel');
    this.history = this.historyPanel.locator('tbody tr');
    this.chosenTask = this.tasks.getByRole('region', { name: 'Chosen task' });
    this.status = page.locator('.hepdeck-Status');
    this.notices = page.locator('.jp-toast-message');
    this.dialog = page.locator('.jp-Dialog');
  }

  /** Open JupyterLab, or open it again. Galata's own way gives up after 15 s, which a busy machine can need. */
  async load(url = this.page.url()): Promise<void> {
    await this.page.mainFrame().goto(url, { timeout: 120_000 });
    await this.page.waitForFunction(() => 'jupyterapp' in window);
    // Galata's in-page helper looks up the application on first use.
    await this.page.evaluate(() => window.galata.app.restored);
    await this.page.locator('#jupyterlab-splash').waitFor({ state: 'detached' });
  }

  /** Bring a panel's tab to the front. */
  async show(panel: string): Promise<void> {
    await this.page
      .getByRole('main')
      .getByRole('tab', { name: panel })
      .click({ position: { x: 12, y: 10 } });
  }

  /** Do something with History in front, and then bring Runs back. */
  async inHistory(steps: () => Promise<void>): Promise<void> {
    await this.show('History');
    await steps();
    await this.show('Runs');
  }

  /** Run a command of the palette, from the keyboard. */
  async command(label: string): Promise<void> {
    // JupyterLab ignores the shortcut until its settings have loaded, and its launcher may then take the focus.
    await expect(async () => {
      await this.page.keyboard.press('Control+Shift+C');
      await this.page.locator('#command-palette input').fill(label, { timeout: 5000 });
      await expect(this.page.locator('#command-palette .lm-mod-active')).toContainText(label, { timeout: 15_000 });
    }).toPass();
    await this.page.keyboard.press('Enter');
  }

  /** Reach a control with the Tab key alone, and press it. */
  async tabTo(control: Locator): Promise<void> {
    await expect(control).toBeEnabled();
    for (let tabs = 0; !(await control.evaluate((node) => node.matches(':focus'))); tabs++) {
      expect(tabs, 'presses of Tab').toBeLessThan(MAX_TABS);
      // Go in the direction of the control, since passing through a notebook would change its active cell.
      const isBefore = await control.evaluate(
        (node) => node.compareDocumentPosition(document.activeElement ?? node) & Node.DOCUMENT_POSITION_FOLLOWING,
      );
      await this.page.keyboard.press(isBefore ? 'Shift+Tab' : 'Tab');
    }
    await this.page.keyboard.press('Enter');
  }

  /** Switch from the light theme to the dark one, or back. */
  async switchTheme(): Promise<void> {
    const theme = (await this.page.theme.getTheme()) === 'JupyterLab Dark' ? 'JupyterLab Light' : 'JupyterLab Dark';
    await this.page.evaluate((theme) => window.jupyterapp.commands.execute('apputils:change-theme', { theme }), theme);
    await expect(this.page.locator('body')).toHaveAttribute('data-jp-theme-name', theme);
    await this.page.locator('#jupyterlab-splash').waitFor({ state: 'detached' });
  }

  /** Check that axe finds nothing serious in hepdeck's visible parts. */
  async expectAccessible(): Promise<void> {
    const { violations } = await new AxeBuilder({ page: this.page })
      .include(HEPDECK_PARTS)
      .setLegacyMode()
      .options({ resultTypes: ['violations'], iframes: false })
      .analyze();
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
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
    // The card learns of a run's end up to a second after the panels, and until then Stop asks first.
    await expect(this.cluster(cluster)).not.toContainText('in progress');
    await this.press(cluster, 'Stop');
    await expect(this.cluster(cluster)).toHaveCount(0);
  }

  async scale(cluster: string, workers: number, minimum?: number): Promise<void> {
    await this.press(cluster, 'Scale');
    await this.submitScale(workers, minimum);
    await expect(this.dialog).toHaveCount(0);
  }

  /** Fill in the Scale dialog, and press its button. */
  async submitScale(workers: number, minimum?: number): Promise<void> {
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

  /** Expand a cluster's list of jobs, and return its items. */
  async jobs(cluster: string): Promise<Locator> {
    await this.cluster(cluster).getByText('Jobs:').click();
    return this.cluster(cluster).getByRole('listitem');
  }

  async closeDialog(): Promise<void> {
    await this.dialog.getByRole('button', { name: 'Close', exact: true }).click();
  }

  /** Dismiss JupyterLab's own dialog about a lost server, whenever it appears. */
  async ignoreLostServer(): Promise<void> {
    await this.page.addLocatorHandler(this.dialog.filter({ hasText: 'Server Connection Error' }), (dialog) =>
      dialog.getByRole('button', { name: /Close|Dismiss/ }).click(),
    );
  }

  /** Save a screenshot, but only if HEPDECK_SCREENSHOTS is set. Its value, `light` or `dark`, is the initial theme. */
  async screenshot(name: string, part?: Locator): Promise<void> {
    if (process.env.HEPDECK_SCREENSHOTS) {
      await this.page.mouse.move(0, 0);
      await (part ?? this.page).screenshot({ path: this.testInfo.outputPath(`${name}.png`) });
    }
  }
}
