import type { IJupyterLabPageFixture } from '@jupyterlab/galata';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { expect, type Dialog, type Locator } from '@playwright/test';

import type { HepdeckUi } from './ui';

export const ENDLESS = 'cluster.RDataFrame(16).Filter("sleep(3600) > 0").Count().GetValue()';

/** The tour in the main area. Its cells are found by their tags, so that its text can change freely. */
export class Tour {
  readonly activeCell: Locator;

  constructor(private readonly page: IJupyterLabPageFixture) {
    this.activeCell = page.locator('.jp-Notebook .jp-Cell.jp-mod-active');
  }

  async open(): Promise<void> {
    await this.page.evaluate(async () => {
      const panel = (await window.jupyterapp.commands.execute('docmanager:open', {
        path: 'tour.ipynb',
      })) as NotebookPanel;
      await panel.sessionContext.ready;
    });
  }

  async select(tag: string): Promise<void> {
    const panel = await this.panel();
    await panel.evaluate(async ({ content }, tag) => {
      const index = content.widgets.findIndex(({ model }) =>
        (model.getMetadata('tags') as string[] | undefined)?.includes(tag),
      );
      if (index < 0) {
        throw new Error(`The tour has no cell tagged ${tag}.`);
      }
      content.activeCellIndex = index;
      await content.scrollToItem(index);
    }, tag);
  }

  /** Replace the code of the active cell. */
  async write(code: string): Promise<void> {
    const panel = await this.panel();
    await panel.evaluate(({ content }, code) => content.activeCell?.model.sharedModel.setSource(code), code);
  }

  /** Run the active cell, without waiting for it. */
  async run(): Promise<void> {
    const panel = await this.panel();
    await panel.evaluate(({ id }) => window.jupyterapp.shell.activateById(id));
    await expect(this.page.locator('.jp-NotebookPanel:focus-within')).toBeVisible();
    await this.page.keyboard.press('Control+Enter');
  }

  /** Wait for the active cell to end, and fail if it raised. */
  async finished(): Promise<void> {
    await expect(this.activeCell.locator('.jp-InputPrompt')).toHaveText(/\[\d+\]/, { timeout: 240_000 });
    expect(await this.activeCell.locator('.jp-OutputArea').textContent()).not.toContain('Traceback');
  }

  /** Run the cell with this tag to its end. */
  async runCell(tag: string): Promise<void> {
    await this.select(tag);
    await this.run();
    await this.finished();
  }

  /** Save the notebook, which would otherwise ask before it is closed. */
  async save(): Promise<void> {
    const panel = await this.panel();
    await panel.evaluate(({ context }) => context.save());
  }

  /** Close the page's connection to the kernel, as JupyterLab leaves it once it has given up reconnecting. */
  async disconnect(): Promise<void> {
    const panel = await this.panel();
    await panel.evaluate(({ sessionContext }) => {
      const kernel = sessionContext.session?.kernel as unknown as {
        _clearSocket(): void;
        _updateConnectionStatus(status: string): void;
      };
      kernel._clearSocket();
      kernel._updateConnectionStatus('disconnected');
    });
  }

  /** Reload the page with the notebook open, and lose what has not been saved. */
  async reload(ui: HepdeckUi): Promise<void> {
    const leave = (dialog: Dialog) => void dialog.accept();
    this.page.on('dialog', leave);
    await ui.load();
    this.page.off('dialog', leave);
  }

  async restartKernel(): Promise<void> {
    const panel = await this.panel();
    // Just after a reload the notebook has no kernel yet, and a restart would do nothing.
    await expect.poll(() => panel.evaluate(({ sessionContext }) => Boolean(sessionContext.session?.kernel))).toBe(true);
    await panel.evaluate(({ sessionContext }) => sessionContext.restartKernel());
  }

  async sources(): Promise<string[]> {
    const panel = await this.panel();
    return panel.evaluate(({ content }) => content.widgets.map(({ model }) => model.sharedModel.getSource()));
  }

  /** Run code in the notebook's kernel, outside any cell. Returns what it printed, or the name of what it raised. */
  async execute(code: string): Promise<string> {
    const panel = await this.panel();
    return panel.evaluate(async ({ sessionContext }, code) => {
      await sessionContext.ready;
      const future = sessionContext.session?.kernel?.requestExecute({ code, store_history: false });
      if (!future) {
        throw new Error('The tour has no kernel.');
      }
      let printed = '';
      future.onIOPub = ({ content }) => {
        printed += 'text' in content && content.name === 'stdout' ? String(content.text) : '';
      };
      const { content } = await future.done;
      return content.status === 'error' ? content.ename : printed;
    }, code);
  }

  private panel() {
    return this.page.evaluateHandle(
      () =>
        [...window.jupyterapp.shell.widgets('main')].find((widget) =>
          widget.hasClass('jp-NotebookPanel'),
        ) as NotebookPanel,
    );
  }
}
