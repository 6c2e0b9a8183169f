import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, WidgetTracker } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker, NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { IDefaultDrive, type Contents } from '@jupyterlab/services';
import * as React from 'react';

import { DataClient } from '../api/data-client';
import { registerTab, type TabDefinition } from '../components/tab';
import { hepdeckIcon } from '../icon';
import type { ClusterSelection } from '../state/cluster-selection';
import { IClusterSelection, IConnection, type Connection } from '../tokens';
import { FACTORY, FILE_TYPE, metadataOnlyContents, PROVIDER, RootFileFactory, type RootFileWidget } from './documents';
import { cancelPlot, DatasetView, type DatasetState } from './view';

const RESTORE_FILE = 'hepdeck:restore-root-file';

export const datasetPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:dataset',
  description: 'Shows the trees and columns of ROOT files, and histograms them on a cluster.',
  autoStart: true,
  requires: [IConnection, IClusterSelection, IDefaultDrive],
  optional: [INotebookTracker, ILayoutRestorer, ICommandPalette, ILauncher],
  activate: (
    app,
    { client, live }: Connection,
    selection: ClusterSelection,
    drive: Contents.IDrive,
    notebooks: INotebookTracker | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null,
  ) => {
    const dataClient = new DataClient(client);
    const onCopy = (code: string) => copyToNotebook(app, notebooks?.currentWidget, code);
    const definition: TabDefinition<DatasetState> = {
      command: 'hepdeck:open-dataset',
      title: 'Dataset View',
      caption: 'See the columns of ROOT files, and plot them',
      icon: hepdeckIcon,
      view: (tab) => (
        <DatasetView
          client={client}
          dataClient={dataClient}
          live={live}
          initialCluster={selection.get().cluster}
          tab={tab}
          onCopy={onCopy}
        />
      ),
      onClosed: (state) => cancelPlot(dataClient, state),
    };
    registerTab(app, definition, restorer, palette, launcher);

    if (!drive.contentProviderRegistry) {
      return;
    }
    drive.contentProviderRegistry.register(PROVIDER, metadataOnlyContents(drive));
    app.docRegistry.addFileType({
      name: FILE_TYPE,
      displayName: 'ROOT file',
      extensions: ['.root'],
      mimeTypes: ['application/x-root'],
      fileFormat: 'base64',
      icon: hepdeckIcon,
    });
    const factory = new RootFileFactory(definition);
    const tracker = new WidgetTracker<RootFileWidget>({ namespace: 'hepdeck-root-files' });
    factory.widgetCreated.connect((_, widget) => {
      widget.content.saved.connect(() => void tracker.save(widget));
      void tracker.add(widget);
    });
    app.docRegistry.addWidgetFactory(factory);
    app.commands.addCommand(RESTORE_FILE, {
      describedBy: { args: { type: 'object', properties: { path: { type: 'string' }, state: { type: 'object' } } } },
      execute: ({ path, state = {} }) => {
        factory.restored.set(path as string, state as DatasetState);
        return app.commands.execute('docmanager:open', { path, factory: FACTORY });
      },
    });
    void restorer?.restore(tracker, {
      command: RESTORE_FILE,
      args: ({ context, content }) => ({ path: context.path, state: content.state }),
      name: ({ context }) => context.path,
    });
  },
};

/** Put code in a cell of the notebook that was used last, or of a new notebook. */
async function copyToNotebook(
  app: JupyterFrontEnd,
  last: NotebookPanel | null | undefined,
  code: string,
): Promise<void> {
  const kernelName = app.serviceManager.kernelspecs.specs?.default;
  const panel = last ?? ((await app.commands.execute('notebook:create-new', { kernelName })) as NotebookPanel);
  await panel.context.ready;
  app.shell.activateById(panel.id);
  const active = panel.content.activeCell?.model;
  if (active?.type !== 'code' || active.sharedModel.getSource().trim()) {
    NotebookActions.insertBelow(panel.content);
    NotebookActions.changeCellType(panel.content, 'code');
  }
  panel.content.activeCell?.model.sharedModel.setSource(code);
}
