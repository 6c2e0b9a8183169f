import type { ISessionContext } from '@jupyterlab/apputils';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import type { Kernel } from '@jupyterlab/services';

const PATIENCE_SECONDS = 3;
const RECONNECT_SECONDS = 20;

/**
 * Run the cell that connects a notebook to a cluster. Unless it is there already, it takes the place of the active
 * cell if that is an empty code cell, and otherwise goes below it.
 */
export async function connectNotebook(
  panel: NotebookPanel,
  cluster: string,
  dialogs?: ISessionContext.IDialogs,
): Promise<void> {
  await Promise.all([panel.context.ready, panel.revealed]);
  const notebook = panel.content;
  // Connect by name, not by address, so that a saved notebook also works with tomorrow's cluster.
  const source = `import hepdeck\n\ncluster = hepdeck.connect(${JSON.stringify(cluster)})`;
  const sources = notebook.widgets.map(({ model }) =>
    model.type === 'code' ? model.sharedModel.getSource().trim() : null,
  );
  let index = notebook.activeCellIndex;
  if (sources.includes(source)) {
    index = sources.indexOf(source);
  } else if (sources[index] === '') {
    notebook.activeCell?.model.sharedModel.setSource(source);
  } else {
    notebook.model?.sharedModel.insertCell(++index, { cell_type: 'code', source, metadata: { trusted: true } });
  }
  notebook.activeCellIndex = index;
  notebook.deselectAll();
  void notebook.scrollToItem(index);
  const cells = notebook.widgets.slice(index, index + 1);
  await panel.sessionContext.ready;
  const kernel = panel.sessionContext.session?.kernel;
  if (kernel?.status === 'dead') {
    throw new Error("The notebook's kernel has died. Restart it, then press Connect again.");
  }
  // Not awaited: the cell shows its own progress, and may have to wait for other cells.
  void NotebookActions.runCells(notebook, cells, panel.sessionContext, dialogs);
  if (kernel) {
    await reconnect(kernel);
  }
}

/** Renew a lost connection to a kernel. JupyterLab holds cells back without one, and in time stops trying by itself. */
async function reconnect(kernel: Kernel.IKernelConnection): Promise<void> {
  if (await connectsWithin(kernel, kernel.connectionStatus === 'disconnected' ? 0 : PATIENCE_SECONDS)) {
    return;
  }
  kernel.reconnect().catch(() => undefined);
  if (!(await connectsWithin(kernel, RECONNECT_SECONDS))) {
    throw new Error("The notebook's kernel is disconnected, so the cell waits. If this lasts, restart the kernel.");
  }
}

async function connectsWithin(kernel: Kernel.IKernelConnection, seconds: number): Promise<boolean> {
  const isSettled = () => kernel.connectionStatus === 'connected' || kernel.isDisposed;
  const deadline = performance.now() + 1000 * seconds;
  while (!isSettled() && performance.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return isSettled();
}
