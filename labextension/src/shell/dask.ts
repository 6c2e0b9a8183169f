import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';

import type { Focus } from '../activity/focus';
import type { Store } from '../components/store';
import { IConnection, IFocus, IPreferences, type Connection } from '../tokens';
import type { Preferences } from './preferences';

const SHOW = 'hepdeck:show-dask';
// These two are dask-labextension's.
const POINT = 'dask:populate-dashboard-url';
const SIDEBAR = 'dask-dashboard-launcher';

export const daskPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:dask',
  description: "Points dask-labextension at the chosen cluster's dashboard.",
  autoStart: true,
  requires: [IConnection, IFocus, IPreferences],
  optional: [ICommandPalette],
  activate: (
    app,
    { live }: Connection,
    focus: Focus,
    preferences: Store<Preferences>,
    palette: ICommandPalette | null,
  ) => {
    const target = () => (app.commands.hasCommand(POINT) && focus.status?.has_dashboard ? focus.status : undefined);

    // A relative URL is checked by the browser, with the user's login, and checked afresh each time that it is given.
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

    // By then it has restored its own last URL, which would replace ours.
    void app.restored.then(() => {
      [live, focus, preferences].forEach((source) => source.subscribe(follow));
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
