import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import { Client } from './api/client';
import { Live } from './api/live';
import { cachesPlugin } from './caches/plugin';
import { datasetPlugin } from './dataset/plugin';
import { monitorPlugins } from './monitor/plugin';
import { sidebarPlugin } from './sidebar/plugin';
import { IConnection, type Connection } from './tokens';

const connectionPlugin: JupyterFrontEndPlugin<Connection> = {
  id: 'hepdeck:connection',
  description: 'Gives all views one client and one WebSocket.',
  provides: IConnection,
  activate: (app) => {
    const client = new Client(app.serviceManager.serverSettings);
    return { client, live: new Live(client) };
  },
};

export default [connectionPlugin, sidebarPlugin, monitorPlugins, datasetPlugin, cachesPlugin].flat();
