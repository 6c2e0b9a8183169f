import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, IThemeManager, WidgetTracker } from '@jupyterlab/apputils';

import { hepdeckIcon } from '../icon';
import { IConnection, OPEN_MONITOR, type Connection } from '../tokens';
import { MonitorWidget } from './widget';

export const monitorPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:monitor',
  description: "Shows a cluster's runs, tasks, CPU, network and cache as they happen.",
  autoStart: true,
  requires: [IConnection],
  optional: [ILayoutRestorer, ICommandPalette, IThemeManager],
  activate: (
    app,
    { client, live }: Connection,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    themes: IThemeManager | null,
  ) => {
    const tracker = new WidgetTracker<MonitorWidget>({ namespace: 'hepdeck-monitor' });

    async function open(): Promise<MonitorWidget> {
      const monitor: MonitorWidget = new MonitorWidget(
        live,
        (run) => client.cancel(run.cluster, run.id),
        () => void tracker.save(monitor),
      );
      // The notebook keeps the focus: running a cell is what comes next.
      app.shell.add(monitor, 'main', { mode: 'split-right', activate: false });
      await tracker.add(monitor);
      return monitor;
    }

    app.commands.addCommand(OPEN_MONITOR, {
      label: 'Open Cluster Monitor',
      icon: hepdeckIcon,
      describedBy: { args: { type: 'object', properties: { cluster: { type: ['string', 'null'] } } } },
      execute: async ({ cluster }) => {
        const monitor = tracker.find(() => true) ?? (await open());
        if (typeof cluster === 'string') {
          monitor.choose(cluster);
        }
        if (!monitor.isVisible) {
          app.shell.activateById(monitor.id);
        }
      },
    });

    palette?.addItem({ command: OPEN_MONITOR, category: 'hepdeck' });
    themes?.themeChanged.connect(() => tracker.forEach((monitor) => monitor.update()));
    void restorer?.restore(tracker, {
      command: OPEN_MONITOR,
      args: ({ cluster }) => ({ cluster }),
      name: () => 'monitor',
    });
  },
};
