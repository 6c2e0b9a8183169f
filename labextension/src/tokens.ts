/** What the plugins know of each other. */

import { Token } from '@lumino/coreutils';

import type { Focus } from './activity/focus';
import type { Client } from './api/client';
import type { Live } from './api/live';
import type { Store } from './components/store';
import type { Preferences } from './shell/preferences';

export interface Connection {
  readonly client: Client;
  readonly live: Live;
}

export const IConnection = new Token<Connection>('hepdeck:IConnection', "The page's link to the server extension.");

/** The cluster that the panels, the status bar and the commands are about. */
export const IFocus = new Token<Focus>('hepdeck:IFocus', 'The chosen cluster and period.');

export const IPreferences = new Token<Store<Preferences>>('hepdeck:IPreferences', "The user's settings.");

/** The command that shows the sidebar, ready to start a cluster. */
export const OPEN_SIDEBAR = 'hepdeck:open-sidebar';

/** The command that shows one live panel, which its `panel` argument names. */
export const OPEN_PANEL = 'hepdeck:open-panel';

/** The command that lays the live panels out. Its `cluster` argument, if given, is the name of the cluster to watch. */
export const OPEN_MONITOR = 'hepdeck:open-monitor';
