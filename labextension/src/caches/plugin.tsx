import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { LabIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { Focus } from '../activity/focus';
import { IConnection, IFocus, type Connection } from '../tokens';
import { Inspector, type InspectorState } from './inspector';
import { Requests } from './requests';
import { offerTab, type TabKind } from './tab';

/** A stack of disks. */
const cacheIcon = new LabIcon({
  name: 'hepdeck:cache',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3 jp-icon-selectable" fill="#616161" fill-rule="evenodd"
      d="M3 3h18v5H3zM5 4.5v2h2v-2zM3 9.5h18v5H3zM5 11v2h2v-2zM3 16h18v5H3zM5 17.5v2h2v-2z"/>
  </svg>`,
});

export const cachesPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:caches',
  description: 'Shows what the caches hold, and warms, pins and evicts files.',
  autoStart: true,
  requires: [IConnection, IFocus],
  optional: [ILayoutRestorer, ICommandPalette, ILauncher],
  activate: (
    app,
    { client, live }: Connection,
    focus: Focus,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null,
  ) => {
    const requests = new Requests(client);
    const kind: TabKind<InspectorState> = {
      command: 'hepdeck:open-cache-inspector',
      title: 'Cache Inspector',
      caption: 'See what is cached, and warm, pin or evict files',
      icon: cacheIcon,
      single: true,
      view: (memory) => <Inspector requests={requests} live={live} focused={focus.get().cluster} memory={memory} />,
    };
    offerTab(app, kind, restorer, palette, launcher);
  },
};
