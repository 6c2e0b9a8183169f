import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { INotebookTracker } from '@jupyterlab/notebook';
import { IStateDB } from '@jupyterlab/statedb';

import { IConnection, OPEN_MONITOR, type Connection } from '../tokens';
import { insertConnection } from './insert';
import { Sidebar } from './widget';

export const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:sidebar',
  description: 'Starts, scales and stops clusters, and connects notebooks to them.',
  autoStart: true,
  requires: [IConnection, IStateDB],
  optional: [INotebookTracker, ILayoutRestorer],
  activate: (
    app,
    connection: Connection,
    state: IStateDB,
    notebooks: INotebookTracker | null,
    restorer: ILayoutRestorer | null,
  ) => {
    const sidebar = new Sidebar(connection, state, {
      insertCode: (cluster) => {
        const panel = notebooks?.currentWidget;
        if (!panel) {
          throw new Error('No notebook is open. Open one, then press "Insert code" again.');
        }
        insertConnection(panel.content, cluster);
        app.shell.activateById(panel.id);
      },
      monitor: async (cluster) => {
        await app.commands.execute(OPEN_MONITOR, { cluster });
      },
    });
    app.shell.add(sidebar, 'left', { rank: 250 });
    restorer?.add(sidebar, sidebar.id);
  },
};
