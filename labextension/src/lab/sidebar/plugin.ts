import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, ISessionContextDialogs, showErrorMessage } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { IStateDB } from '@jupyterlab/statedb';

import { messageOf } from '../../shared/errors';
import type { ClusterStatus } from '../api/shapes';
import { rescale } from '../components/scale';
import { hepdeckIcon } from '../icon';
import type { ClusterSelection } from '../state/cluster-selection';
import { IClusterSelection, IConnection, OPEN_MONITOR, OPEN_SIDEBAR, type Connection } from '../tokens';
import { connectNotebook } from './connect';
import { showLogs } from './logs';
import { askAndStop } from './stop';
import { Sidebar } from './widget';

const NO_ARGUMENTS = { args: { type: 'object', properties: {} } };

export const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:sidebar',
  description: 'Starts, scales and stops clusters, and connects notebooks to them.',
  autoStart: true,
  requires: [IConnection, IClusterSelection, IStateDB, INotebookTracker],
  optional: [ILayoutRestorer, ICommandPalette, ILauncher, ISessionContextDialogs],
  activate: (
    app,
    connection: Connection,
    selection: ClusterSelection,
    state: IStateDB,
    notebooks: INotebookTracker,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null,
    kernelDialogs: ISessionContextDialogs | null,
  ) => {
    const { client } = connection;

    async function connect(cluster: string): Promise<void> {
      const kernelName = app.serviceManager.kernelspecs.specs?.default;
      const panel =
        notebooks.currentWidget ??
        ((await app.commands.execute('notebook:create-new', { kernelName })) as NotebookPanel);
      selection.choose(cluster);
      app.shell.activateById(panel.id);
      await connectNotebook(panel, cluster, kernelDialogs ?? undefined);
    }

    const sidebar = new Sidebar(connection, state, {
      connect,
      monitor: async (cluster) => {
        await app.commands.execute(OPEN_MONITOR, { cluster });
      },
    });
    app.shell.add(sidebar, 'left', { rank: 250 });
    restorer?.add(sidebar, sidebar.id);

    app.commands.addCommand(OPEN_SIDEBAR, {
      label: ({ isLauncher }) => (isLauncher ? 'Cluster' : 'Start a Cluster…'),
      caption: 'Start a cluster, and connect a notebook to it',
      icon: ({ isLauncher }) => (isLauncher ? hepdeckIcon : undefined),
      describedBy: NO_ARGUMENTS,
      execute: () => app.shell.activateById(sidebar.id),
    });
    palette?.addItem({ command: OPEN_SIDEBAR, category: 'hepdeck' });
    launcher?.add({ command: OPEN_SIDEBAR, args: { isLauncher: true }, category: 'hepdeck', rank: 0 });

    /** Offer a card's button as a command on the chosen cluster. `work` returns false where the card has no button. */
    function addCommand(
      id: string,
      label: (cluster: string) => string,
      work: (status: ClusterStatus) => (() => Promise<void>) | false,
    ): void {
      const offered = () => selection.active && work(selection.active);
      app.commands.addCommand(id, {
        label: () => label(selection.active ? `Cluster ${selection.active.name}` : 'Cluster'),
        describedBy: NO_ARGUMENTS,
        isEnabled: () => Boolean(offered()),
        execute: () => {
          const action = offered();
          return action ? action().catch((error: unknown) => showErrorMessage('hepdeck', messageOf(error))) : undefined;
        },
      });
      palette?.addItem({ command: id, category: 'hepdeck' });
    }

    addCommand(
      'hepdeck:connect',
      (cluster) => `Connect Notebook to ${cluster}`,
      ({ name, state }) => state === 'running' && (() => connect(name)),
    );
    addCommand(
      'hepdeck:scale',
      (cluster) => `Scale ${cluster}…`,
      (status) => {
        const { scale } = status;
        return scale !== null && (() => rescale(client, status, scale));
      },
    );
    addCommand(
      'hepdeck:show-logs',
      (cluster) => `Show Logs of ${cluster}`,
      ({ name }) =>
        () =>
          showLogs(client, name, 'supervisor'),
    );
    addCommand(
      'hepdeck:stop',
      (cluster) => `Stop ${cluster}`,
      // Always ask first: the chosen cluster can change while the palette still shows the previous one's name.
      (status) => status.state !== 'ended' && (() => askAndStop(client, status)),
    );
  },
};
