import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, IThemeManager, WidgetTracker } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';

import { hepdeckIcon } from '../icon';
import type { ClusterSelection } from '../state/cluster-selection';
import { IClusterSelection, IConnection, OPEN_MONITOR, OPEN_PANEL, type Connection } from '../tokens';
import { registerRunTabs } from './history/tabs';
import { layOut } from './layout';
import { PANELS, PanelWidget, type PanelName } from './widget';

const NAMES = Object.keys(PANELS) as PanelName[];

export const panelsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:panels',
  description: "Shows a cluster's runs, tasks, CPU, network and cache as they happen.",
  autoStart: true,
  requires: [IConnection, IClusterSelection],
  optional: [ILayoutRestorer, ICommandPalette, IThemeManager, ILauncher],
  activate: (
    app,
    connection: Connection,
    selection: ClusterSelection,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    themes: IThemeManager | null,
    launcher: ILauncher | null,
  ) => {
    const tracker = new WidgetTracker<PanelWidget>({ namespace: 'hepdeck-panels' });
    const openRuns = registerRunTabs(app, connection.client, restorer, themes);
    const showRuns = (ids: readonly string[]) => void openRuns(ids);

    function open(panel: PanelName): PanelWidget {
      let widget = tracker.find((each) => each.panel === panel);
      if (!widget) {
        const sibling = tracker.find(() => true);
        widget = new PanelWidget(panel, { ...connection, selection, showRuns });
        app.shell.add(widget, 'main', {
          mode: sibling ? 'tab-after' : 'split-right',
          ref: sibling?.id,
          activate: false,
        });
        void tracker.add(widget);
      }
      return widget;
    }

    app.commands.addCommand(OPEN_PANEL, {
      label: ({ panel }) => `Show ${NAMES.includes(panel as PanelName) ? PANELS[panel as PanelName].title : 'a'} Panel`,
      describedBy: { args: { type: 'object', properties: { panel: { enum: NAMES } }, required: ['panel'] } },
      execute: ({ panel }) => app.shell.activateById(open(panel as PanelName).id),
    });

    app.commands.addCommand(OPEN_MONITOR, {
      label: ({ isLauncher }) => (isLauncher ? 'Live Panels' : 'Lay Out Live Panels'),
      caption: "Watch a cluster's runs, tasks, cache, CPU and network beside the notebook",
      icon: ({ isLauncher }) => (isLauncher ? hepdeckIcon : undefined),
      describedBy: { args: { type: 'object', properties: { cluster: { type: 'string' } } } },
      execute: ({ cluster }) => {
        if (typeof cluster === 'string') {
          selection.choose(cluster);
        }
        // The notebook keeps the focus: running a cell is what comes next.
        const current = app.shell.currentWidget;
        layOut(Object.fromEntries(NAMES.map((name) => [name, open(name)])) as Record<PanelName, PanelWidget>);
        if (current) {
          app.shell.activateById(current.id);
        }
      },
    });

    palette?.addItem({ command: OPEN_MONITOR, category: 'hepdeck' });
    NAMES.forEach((panel) => palette?.addItem({ command: OPEN_PANEL, args: { panel }, category: 'hepdeck' }));
    launcher?.add({ command: OPEN_MONITOR, args: { isLauncher: true }, category: 'hepdeck', rank: 1 });
    themes?.themeChanged.connect(() => tracker.forEach((widget) => widget.update()));
    void restorer?.restore(tracker, {
      command: OPEN_PANEL,
      args: ({ panel }) => ({ panel }),
      name: ({ panel }) => panel,
    });
  },
};
