import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';

import type { ClusterSelection } from '../state/cluster-selection';
import type { Preferences } from '../state/preferences';
import type { Store } from '../state/store';
import { IClusterSelection, IConnection, IPreferences, type Connection } from '../tokens';

const SHOW = 'hepdeck:show-dask';
// This command and this widget ID belong to dask-labextension.
const POINT = 'dask:populate-dashboard-url';
const SIDEBAR = 'dask-dashboard-launcher';

export const daskPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:dask',
  description: "Points dask-labextension at the chosen cluster's dashboard.",
  autoStart: true,
  requires: [IConnection, IClusterSelection, IPreferences],
  optional: [ICommandPalette],
  activate: (
    app,
    { live }: Connection,
    selection: ClusterSelection,
    preferences: Store<Preferences>,
    palette: ICommandPalette | null,
  ) => {
    const target = () =>
      app.commands.hasCommand(POINT) && selection.active?.has_dashboard ? selection.active : undefined;

    // dask-labextension checks a relative URL in the browser, with the user's login, and afresh each time it is given.
    const point = (cluster: string) =>
      app.commands.execute(POINT, { url: `hepdeck/api/clusters/${encodeURIComponent(cluster)}/dashboard/` });

    let pointed = '';
    function follow(): void {
      const status = preferences.get().pointDask && !live.getClusters().failure ? target() : undefined;
      const wanted = status ? `${status.name} ${status.started}` : '';
      if (status && wanted !== pointed) {
        void point(status.name);
      }
      pointed = wanted;
    }

    // Wait until dask-labextension has restored its own last URL, which would replace this one.
    void app.restored.then(() => {
      [live, selection, preferences].forEach((source) => source.subscribe(follow));
      follow();
    });

    app.commands.addCommand(SHOW, {
      label: "Show Dask's Panes",
      describedBy: { args: { type: 'object', properties: {} } },
      isEnabled: () => target() !== undefined,
      execute: async () => {
        await point(target()?.name ?? '');
        app.shell.activateById(SIDEBAR);
      },
    });
    palette?.addItem({ command: SHOW, category: 'hepdeck' });
  },
};
