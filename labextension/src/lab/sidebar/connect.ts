import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

/**
 * Run the cell that connects a notebook to a cluster. Unless it is there already, it takes the place of the active
 * cell if that is an empty code cell, and otherwise goes below it.
 */
export async function connectNotebook(panel: NotebookPanel, cluster: string): Promise<void> {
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
  // Not awaited: the cell shows its own progress, and may have to wait for the kernel or for other cells.
  void panel.sessionContext.ready.then(() => NotebookActions.runCells(notebook, cells, panel.sessionContext));
}
