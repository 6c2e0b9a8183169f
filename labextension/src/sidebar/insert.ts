import type { Notebook } from '@jupyterlab/notebook';

/** Write the code that connects to a cluster into the active cell if it is an empty code cell, else below it. */
export function insertConnection(notebook: Notebook, cluster: string): void {
  // By name, not address, so that a saved notebook also works with tomorrow's cluster.
  const source = `import hepdeck\n\ncluster = hepdeck.connect(${JSON.stringify(cluster)})`;
  const active = notebook.activeCell?.model;
  if (active?.type === 'code' && !active.sharedModel.getSource().trim()) {
    active.sharedModel.setSource(source);
    return;
  }
  const index = notebook.activeCellIndex + 1;
  notebook.model?.sharedModel.insertCell(index, { cell_type: 'code', source, metadata: { trusted: true } });
  notebook.activeCellIndex = index;
  notebook.deselectAll();
  void notebook.scrollToItem(index);
}
