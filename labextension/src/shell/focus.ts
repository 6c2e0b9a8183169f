import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IStateDB } from '@jupyterlab/statedb';

import { Focus } from '../activity/focus';
import type { Store } from '../components/store';
import { IConnection, IFocus, IPreferences, type Connection } from '../tokens';
import type { Preferences } from './preferences';

const ID = 'hepdeck:focus';

export const focusPlugin: JupyterFrontEndPlugin<Focus> = {
  id: ID,
  description: 'Remembers the chosen cluster with the workspace, and opens the WebSocket.',
  provides: IFocus,
  requires: [IConnection, IPreferences, IStateDB],
  activate: (_, { live }: Connection, preferences: Store<Preferences>, state: IStateDB) => {
    const focus = new Focus(live);
    focus.change({ span: preferences.get().period });
    // Not awaited: the workspace is loaded only once all plug-ins have started.
    void state.fetch(ID).then((saved) => {
      let cluster = typeof saved === 'string' ? saved : null;
      focus.change({ cluster });
      focus.subscribe(() => {
        if (cluster !== focus.get().cluster) {
          cluster = focus.get().cluster;
          void state.save(ID, cluster);
        }
      });
      live.open();
    });
    return focus;
  },
};
