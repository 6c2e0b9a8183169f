import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';

import type { Store } from '../components/store';
import { IConnection, IPreferences, OPEN_PANEL, OPEN_SIDEBAR, type Connection } from '../tokens';
import { News } from './news';
import type { Preferences } from './preferences';

const SHOWN_MS = 10_000;

export const noticesPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:notices',
  description: 'Tells when a long run ends, a job is held or an admin stops a cluster.',
  autoStart: true,
  requires: [IConnection, IPreferences],
  activate: (app, { live }: Connection, preferences: Store<Preferences>) => {
    const news = new News();
    const options = (label: string, command: string, args = {}) => ({
      autoClose: SHOWN_MS,
      actions: [{ label, callback: () => void app.commands.execute(command, args) }],
    });
    live.subscribe(() => {
      const { notifyLongRuns, longRunSeconds, notifyHeldJobs } = preferences.get();
      const ended = live.getEnded();
      for (const { text, good } of ended ? news.ofRuns(ended, notifyLongRuns ? longRunSeconds : Infinity) : []) {
        Notification.emit(text, good ? 'success' : 'warning', options('Show runs', OPEN_PANEL, { panel: 'runs' }));
      }
      for (const text of notifyHeldJobs ? news.ofHolds(live.getClusters().value ?? []) : []) {
        Notification.warning(text, options('Show cluster', OPEN_SIDEBAR));
      }
      for (const text of news.ofStops(live.getClusters().value ?? [])) {
        Notification.warning(text, { ...options('Show cluster', OPEN_SIDEBAR), autoClose: false });
      }
    });
  },
};
