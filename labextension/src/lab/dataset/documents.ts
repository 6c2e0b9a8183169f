/** Opens .root files from the file browser in the dataset view. */

import { ABCWidgetFactory, DocumentWidget, type DocumentRegistry } from '@jupyterlab/docregistry';
import type { Contents, IContentProvider } from '@jupyterlab/services';
import * as React from 'react';

import { fileListLine } from '../components/file-list';
import { Tab, type TabDefinition } from '../components/tab';
import type { DatasetState } from './view';

export const FACTORY = 'hepdeck Dataset';
export const FILE_TYPE = 'hepdeck-root';
export const PROVIDER = 'hepdeck-unread';

/**
 * Give JupyterLab only a file's metadata. Otherwise it would download the file, have the server hash it and copy it as
 * a checkpoint, and offer to save it.
 */
export function metadataOnlyContents(drive: Contents.IDrive): IContentProvider {
  return {
    get: async (path) => ({ ...(await drive.get(path, { content: false })), writable: false }),
    save: () => Promise.reject(new Error('The dataset view does not change files.')),
  };
}

export type RootFileWidget = DocumentWidget<Tab<DatasetState>>;

export class RootFileFactory extends ABCWidgetFactory<RootFileWidget> {
  /** The states from which files' tabs are about to be restored, by path. */
  readonly restored = new Map<string, DatasetState>();

  constructor(private readonly definition: TabDefinition<DatasetState>) {
    const types = [FILE_TYPE];
    super({
      name: FACTORY,
      label: definition.title,
      modelName: 'base64',
      contentProviderId: PROVIDER,
      fileTypes: types,
      defaultFor: types,
      readOnly: true,
    });
  }

  protected createNewWidget(context: DocumentRegistry.Context): RootFileWidget {
    // The dot keeps a name such as ~a.root from meaning a home directory.
    const ownText = () => fileListLine(`./${context.localPath}`);
    const state = { text: ownText(), ...this.restored.get(context.path), ownText: ownText() };
    this.restored.delete(context.path);
    const content = new Tab<DatasetState>(state, (tab) =>
      React.createElement(React.Fragment, { key: tab.state.ownText }, this.definition.view(tab)),
    );
    context.pathChanged.connect(() => {
      const isOwn = !content.state.text || content.state.text === content.state.ownText;
      content.save({ ownText: ownText(), ...(isOwn && { text: ownText() }) });
      content.update();
    }, content);
    content.disposed.connect(() => this.definition.onClosed?.(content.state));
    const widget = new DocumentWidget({ content, context });
    widget.title.icon = this.definition.icon;
    widget.toolbar.hide();
    return widget;
  }
}
