/** What the plugins know of each other. */

import { Token } from '@lumino/coreutils';

import type { Client } from './api/client';
import type { Live } from './api/live';

export interface Connection {
  readonly client: Client;
  readonly live: Live;
}

export const IConnection = new Token<Connection>('hepdeck:IConnection', "The page's link to the server extension.");

/** The command that shows the monitor. Its `cluster` argument, if given, is the name of the cluster to watch. */
export const OPEN_MONITOR = 'hepdeck:open-monitor';
