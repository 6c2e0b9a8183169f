import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { LabIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { DataClient } from '../api/data-client';
import { registerTab, type TabDefinition } from '../components/tab';
import type { ClusterSelection } from '../state/cluster-selection';
import { IClusterSelection, IConnection, type Connection } from '../tokens';
import { Inspector, type InspectorState } from './inspector';

/** An icon of a stack of disks. */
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
  requires: [IConnection, IClusterSelection],
  optional: [ILayoutRestorer, ICommandPalette, ILauncher],
  activate: (
    app,
    { client, live }: Connection,
    selection: ClusterSelection,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null,
  ) => {
    const dataClient = new DataClient(client);
    const definition: TabDefinition<InspectorState> = {
      command: 'hepdeck:open-cache-inspector',
      title: 'Cache Inspector',
      caption: 'See what is cached, and warm, pin or evict files',
      icon: cacheIcon,
      single: true,
      view: (tab) => (
        <Inspector dataClient={dataClient} live={live} initialCluster={selection.get().cluster} tab={tab} />
      ),
    };
    registerTab(app, definition, restorer, palette, launcher);
  },
};
