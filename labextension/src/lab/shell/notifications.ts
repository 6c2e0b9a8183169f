import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';

import type { Preferences } from '../state/preferences';
import type { Store } from '../state/store';
import { IConnection, IPreferences, OPEN_PANEL, OPEN_SIDEBAR, type Connection } from '../tokens';
import { NotificationTracker } from './notification-tracker';

const SHOWN_MS = 10_000;

export const notificationsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:notices',
  description: 'Tells when a long run ends, a job is held or an admin stops a cluster.',
  autoStart: true,
  requires: [IConnection, IPreferences],
  activate: (app, { live }: Connection, preferences: Store<Preferences>) => {
    const tracker = new NotificationTracker();
    const options = (label: string, command: string, args = {}) => ({
      autoClose: SHOWN_MS,
      actions: [{ label, callback: () => void app.commands.execute(command, args) }],
    });
    live.subscribe(() => {
      const { notifyLongRuns, longRunSeconds, notifyHeldJobs } = preferences.get();
      const ended = live.getEnded();
      for (const { text, good } of ended
        ? tracker.newEndedRuns(ended, notifyLongRuns ? longRunSeconds : Infinity)
        : []) {
        Notification.emit(text, good ? 'success' : 'warning', options('Show runs', OPEN_PANEL, { panel: 'runs' }));
      }
      for (const text of notifyHeldJobs ? tracker.newHolds(live.getClusters().value ?? []) : []) {
        Notification.warning(text, options('Show cluster', OPEN_SIDEBAR));
      }
      for (const text of tracker.newStops(live.getClusters().value ?? [])) {
        Notification.warning(text, { ...options('Show cluster', OPEN_SIDEBAR), autoClose: false });
      }
    });
  },
};
