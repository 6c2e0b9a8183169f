import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IStateDB } from '@jupyterlab/statedb';

import { ClusterSelection } from '../state/cluster-selection';
import type { Preferences } from '../state/preferences';
import type { Store } from '../state/store';
import { IClusterSelection, IConnection, IPreferences, type Connection } from '../tokens';

// The ID is also the key in saved workspaces, so it must not change.
const ID = 'hepdeck:focus';

export const selectionPlugin: JupyterFrontEndPlugin<ClusterSelection> = {
  id: ID,
  description: 'Remembers the chosen cluster with the workspace, and opens the WebSocket.',
  provides: IClusterSelection,
  requires: [IConnection, IPreferences, IStateDB],
  activate: (_, { live }: Connection, preferences: Store<Preferences>, state: IStateDB) => {
    const selection = new ClusterSelection(live);
    selection.change({ span: preferences.get().period });
    // Not awaited: the workspace is loaded only once all plug-ins have started.
    void state.fetch(ID).then((saved) => {
      let cluster = typeof saved === 'string' ? saved : null;
      selection.change({ cluster });
      selection.subscribe(() => {
        if (cluster !== selection.get().cluster) {
          cluster = selection.get().cluster;
          void state.save(ID, cluster);
        }
      });
      live.open();
    });
    return selection;
  },
};
