import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import { Client } from './lab/api/client';
import { LiveSocket } from './lab/api/live';
import { cachesPlugin } from './lab/caches/plugin';
import { datasetPlugin } from './lab/dataset/plugin';
import { panelsPlugin } from './lab/monitor/plugin';
import { daskPlugin } from './lab/shell/dask';
import { notificationsPlugin } from './lab/shell/notifications';
import { outputsPlugin } from './lab/shell/outputs';
import { preferencesPlugin } from './lab/shell/preferences';
import { selectionPlugin } from './lab/shell/selection';
import { statusPlugin } from './lab/shell/status';
import { sidebarPlugin } from './lab/sidebar/plugin';
import { IConnection, type Connection } from './lab/tokens';

const connectionPlugin: JupyterFrontEndPlugin<Connection> = {
  id: 'hepdeck:connection',
  description: 'Gives all views one client and one WebSocket.',
  provides: IConnection,
  activate: (app) => {
    const client = new Client(app.serviceManager.serverSettings);
    return { client, live: new LiveSocket(client) };
  },
};

export default [
  connectionPlugin,
  sidebarPlugin,
  preferencesPlugin,
  selectionPlugin,
  panelsPlugin,
  statusPlugin,
  notificationsPlugin,
  daskPlugin,
  outputsPlugin,
  datasetPlugin,
  cachesPlugin,
];
