import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { isCodeCellModel } from '@jupyterlab/cells';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { IRenderMimeRegistry, type IRenderMime } from '@jupyterlab/rendermime';
import { KernelMessage } from '@jupyterlab/services';
import { ReactWidget } from '@jupyterlab/ui-components';
import * as React from 'react';

import { CUTS_TYPE, CutsRenderer } from '../explore/renderer';
import { IConnection, type Connection } from '../tokens';
import { ClusterOutput, type ClusterReference } from './cluster-output';
import { RunOutput, type RunReport } from './run-output';

// hepdeck/_outputs.py writes these two types.
const RUN_TYPE = 'application/vnd.hepdeck.run+json';
const CLUSTER_TYPE = 'application/vnd.hepdeck.cluster+json';

type Draw = (model: IRenderMime.IMimeModel) => React.ReactElement;

export const outputsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:outputs',
  description: 'Draws a run, a cluster or live cuts under a cell.',
  autoStart: true,
  requires: [IConnection, IRenderMimeRegistry, INotebookTracker],
  activate: (_, connection: Connection, registry: IRenderMimeRegistry, notebooks: INotebookTracker) => {
    const register = (type: string, draw: Draw) =>
      registry.addFactory({ safe: true, mimeTypes: [type], createRenderer: () => new Renderer(draw) }, 0);
    register(RUN_TYPE, (model) => (
      <RunOutput
        report={model.data[RUN_TYPE] as RunReport}
        connection={connection}
        onEnd={(summary) => model.setData({ data: { 'text/plain': summary } })}
      />
    ));
    register(CLUSTER_TYPE, (model) => (
      <ClusterOutput reference={model.data[CLUSTER_TYPE] as ClusterReference} connection={connection} />
    ));
    const cuts = (panel: NotebookPanel | null) => ({
      safe: true,
      mimeTypes: [CUTS_TYPE],
      createRenderer: () => new CutsRenderer(panel, connection),
    });
    registry.addFactory(cuts(null), 0);
    const adopt = (panel: NotebookPanel) => {
      panel.content.rendermime.addFactory(cuts(panel), 0);
      panel.sessionContext.iopubMessage.connect((_, message) => restoreRun(panel, message));
    };
    notebooks.forEach(adopt);
    notebooks.widgetAdded.connect((_, panel) => adopt(panel));
  },
};

class Renderer extends ReactWidget implements IRenderMime.IRenderer {
  private model: IRenderMime.IMimeModel | null = null;

  constructor(private readonly draw: Draw) {
    super();
  }

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model = model;
    this.update();
    return Promise.resolve();
  }

  protected override render(): React.ReactElement | null {
    return this.model && this.draw(this.model);
  }
}

/**
 * Show the progress of a run that began before the page was loaded. JupyterLab drops the messages of its cell, and
 * the cell has no output for it if the notebook was saved before the run began.
 */
function restoreRun({ model, sessionContext }: NotebookPanel, message: KernelMessage.IMessage): void {
  if (!KernelMessage.isUpdateDisplayDataMsg(message) || !model || model.collaborative) {
    return;
  }
  const { data } = message.content;
  const report = data[RUN_TYPE] as RunReport | undefined;
  const sender = (message.parent_header as Partial<KernelMessage.IHeader>).session;
  if (!report || sender === sessionContext.session?.kernel?.clientId) {
    return;
  }
  const cell = [...model.cells].find(({ id }) => id === report.cell);
  if (!cell || !isCodeCellModel(cell)) {
    return;
  }
  const { outputs } = cell;
  const output = { output_type: 'display_data', data, metadata: {} };
  for (let index = 0; index < outputs.length; index++) {
    if ((outputs.get(index).data[RUN_TYPE] as RunReport | undefined)?.run === report.run) {
      outputs.set(index, output);
      return;
    }
  }
  outputs.add(output);
}
