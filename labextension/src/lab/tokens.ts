/** The tokens and command IDs through which the plug-ins use each other. */

import { Token } from '@lumino/coreutils';

import type { Client } from './api/client';
import type { LiveSocket } from './api/live';
import type { ClusterSelection } from './state/cluster-selection';
import type { Preferences } from './state/preferences';
import type { Store } from './state/store';

export interface Connection {
  readonly client: Client;
  readonly live: LiveSocket;
}

export const IConnection = new Token<Connection>('hepdeck:IConnection', "The page's link to the server extension.");

/** The cluster that the panels, the status bar and the commands are about. */
export const IClusterSelection = new Token<ClusterSelection>(
  'hepdeck:IClusterSelection',
  'The chosen cluster and period.',
);

export const IPreferences = new Token<Store<Preferences>>('hepdeck:IPreferences', "The user's settings.");

/** The command that shows the sidebar, ready to start a cluster. */
export const OPEN_SIDEBAR = 'hepdeck:open-sidebar';

/** The command that shows one live panel, which its `panel` argument names. */
export const OPEN_PANEL = 'hepdeck:open-panel';

/** The command that lays the live panels out. Its `cluster` argument, if given, is the name of the cluster to watch. */
export const OPEN_MONITOR = 'hepdeck:open-monitor';
