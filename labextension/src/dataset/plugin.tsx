import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, WidgetTracker } from '@jupyterlab/apputils';
import type { DocumentWidget } from '@jupyterlab/docregistry';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker, NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { IDefaultDrive, type Contents } from '@jupyterlab/services';
import * as React from 'react';

import type { Focus } from '../activity/focus';
import { Requests } from '../caches/requests';
import { offerTab, type TabKind } from '../caches/tab';
import { hepdeckIcon } from '../icon';
import { IConnection, IFocus, type Connection } from '../tokens';
import { FACTORY, FILE_TYPE, PROVIDER, RootFileFactory, unreadContents } from './documents';
import { abandonPlot, DatasetView, type DatasetState } from './view';

export const datasetPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:dataset',
  description: 'Shows the trees and columns of ROOT files, and histograms them on a cluster.',
  autoStart: true,
  requires: [IConnection, IFocus, IDefaultDrive],
  optional: [INotebookTracker, ILayoutRestorer, ICommandPalette, ILauncher],
  activate: (
    app,
    { client, live }: Connection,
    focus: Focus,
    drive: Contents.IDrive,
    notebooks: INotebookTracker | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null,
  ) => {
    const requests = new Requests(client);
    const onCopy = (code: string) => copyToNotebook(app, notebooks?.currentWidget, code);
    const kind: TabKind<DatasetState> = {
      command: 'hepdeck:open-dataset',
      title: 'Dataset View',
      caption: 'See the columns of ROOT files, and plot them',
      icon: hepdeckIcon,
      view: (memory) => (
        <DatasetView
          client={client}
          requests={requests}
          live={live}
          focused={focus.get().cluster}
          memory={memory}
          onCopy={onCopy}
        />
      ),
      onClosed: (state) => abandonPlot(requests, state),
    };
    offerTab(app, kind, restorer, palette, launcher);

    if (!drive.contentProviderRegistry) {
      return;
    }
    drive.contentProviderRegistry.register(PROVIDER, unreadContents(drive));
    app.docRegistry.addFileType({
      name: FILE_TYPE,
      displayName: 'ROOT file',
      extensions: ['.root'],
      mimeTypes: ['application/x-root'],
      fileFormat: 'base64',
      icon: hepdeckIcon,
    });
    const factory = new RootFileFactory(kind);
    const tracker = new WidgetTracker<DocumentWidget>({ namespace: 'hepdeck-root-files' });
    factory.widgetCreated.connect((_, widget) => {
      widget.context.pathChanged.connect(() => void tracker.save(widget));
      void tracker.add(widget);
    });
    app.docRegistry.addWidgetFactory(factory);
    void restorer?.restore(tracker, {
      command: 'docmanager:open',
      args: ({ context }) => ({ path: context.path, factory: FACTORY }),
      name: ({ context }) => context.path,
    });
  },
};

/** Into the notebook that was used last, or a new one. */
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
