import { DockPanel, type DockLayout, type Widget } from '@lumino/widgets';

import type { PanelName } from './widget';

/** Move the panels to the right of all else in their dock: the runs on top, then the tasks, then the charts. */
export function layOut(panels: Record<PanelName, Widget>): void {
  const dock = panels.runs.parent;
  // JupyterLab's simple interface has room for one tab only.
  if (!(dock instanceof DockPanel) || dock.mode === 'single-document') {
    return;
  }
  const ours = Object.values(panels);
  const tabs = (...widgets: Widget[]): DockLayout.AreaConfig => ({ type: 'tab-area', widgets, currentIndex: 0 });
  const charts = split('horizontal', [tabs(panels.cache), tabs(panels.cpu, panels.network)], [1, 1]);
  const column = split('vertical', [tabs(panels.runs, panels.history), tabs(panels.tasks), charts], [33, 29, 38]);
  const { main } = dock.saveLayout();
  const rest = main && without(main, ours);
  dock.restoreLayout({ main: rest ? split('horizontal', [rest, column], [1, 1]) : column });
}

function split(
  orientation: 'horizontal' | 'vertical',
  children: DockLayout.AreaConfig[],
  sizes: number[],
): DockLayout.AreaConfig {
  return { type: 'split-area', orientation, children, sizes };
}

function without(area: DockLayout.AreaConfig, unwanted: Widget[]): DockLayout.AreaConfig | null {
  if (area.type === 'tab-area') {
    const widgets = area.widgets.filter((widget) => !unwanted.includes(widget));
    const currentIndex = widgets.findIndex((widget) => widget === area.widgets[area.currentIndex]);
    return widgets.length ? { ...area, widgets, currentIndex: Math.max(0, currentIndex) } : null;
  }
  const children = area.children.map((child) => without(child, unwanted));
  const kept = children.filter((child) => child !== null);
  const sizes = area.sizes.filter((_, index) => children[index]);
  return kept.length > 1 ? split(area.orientation, kept, sizes) : (kept[0] ?? null);
}
