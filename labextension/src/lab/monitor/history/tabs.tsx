import type { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import type { IThemeManager } from '@jupyterlab/apputils';
import type { Widget } from '@lumino/widgets';
import * as React from 'react';

import type { Client } from '../../api/client';
import { registerTab, Tab, type TabDefinition } from '../../components/tab';
import { hepdeckIcon } from '../../icon';
import { ComparisonView, type ComparisonState } from './view';

const TABS = [
  { command: 'hepdeck:open-run', title: 'Run', caption: 'What a run was made from, and what it gave' },
  { command: 'hepdeck:compare-runs', title: 'Comparison', caption: 'What differs between two runs' },
] as const;

/** Add the tabs of stored runs. Returns the function that opens one, for the ids of one run or two. */
export function registerRunTabs(
  app: JupyterFrontEnd,
  client: Client,
  restorer: ILayoutRestorer | null,
  themes: IThemeManager | null,
): (runs: readonly string[]) => Promise<void> {
  const view: TabDefinition<ComparisonState>['view'] = (tab) => <ComparisonView client={client} ids={tab.state.runs} />;
  TABS.forEach((tab) => registerTab(app, { ...tab, icon: hepdeckIcon, view }, restorer, null, null));
  const widgets = () => [...app.shell.widgets('main')];
  const runsOf = (widget: Widget) => (widget instanceof Tab ? (widget.state as ComparisonState).runs : undefined);
  themes?.themeChanged.connect(() => widgets().forEach((widget) => runsOf(widget) && widget.update()));

  return async (ids) => {
    const runs = ids.toSorted();
    let tab = widgets().find((widget) => runsOf(widget)?.join() === runs.join());
    if (!tab) {
      // A new tab would join the History panel, which has no room for it. A hidden tab may keep any size.
      const area = ({ node, isVisible }: Widget) => (isVisible ? node.offsetWidth * node.offsetHeight : 0);
      const [largest] = widgets().sort((a, b) => area(b) - area(a));
      tab = (await app.commands.execute(TABS[runs.length > 1 ? 1 : 0].command, { state: { runs } })) as Widget;
      app.shell.add(tab, 'main', { ref: largest?.id, mode: 'tab-after' });
    }
    app.shell.activateById(tab.id);
  };
}
