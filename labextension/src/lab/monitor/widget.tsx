import { ReactWidget } from '@jupyterlab/ui-components';
import type { Message } from '@lumino/messaging';
import * as React from 'react';

import { hepdeckIcon } from '../icon';
import { CachePanel } from './charts/cache';
import { CpuPanel, NetworkPanel } from './charts/usage';
import type { PanelContext } from './context';
import { Frame } from './frame';
import { HistoryPanel } from './history/panel';
import { RunsPanel } from './runs/panel';
import { TasksPanel } from './tasks/panel';

export const PANELS = {
  runs: { title: 'Runs', Content: RunsPanel },
  history: { title: 'History', Content: HistoryPanel },
  tasks: { title: 'Tasks', Content: TasksPanel },
  cache: { title: 'Cache', Content: CachePanel },
  cpu: { title: 'CPU & Memory', Content: CpuPanel },
  network: { title: 'Network', Content: NetworkPanel },
} as const;

export type PanelName = keyof typeof PANELS;

/** One live panel, as a tab. It counts as hidden behind another tab, and when the browser hides the page. */
export class PanelWidget extends ReactWidget {
  constructor(
    readonly panel: PanelName,
    private readonly context: Omit<PanelContext, 'visible'>,
  ) {
    super();
    this.id = `hepdeck-${panel}-panel`;
    this.title.label = PANELS[panel].title;
    this.title.icon = hepdeckIcon;
    this.title.closable = true;
    this.node.tabIndex = -1;
    this.addClass('hepdeck-Monitor');
  }

  handleEvent(): void {
    this.update();
  }

  protected override render(): React.ReactElement {
    const { Content } = PANELS[this.panel];
    const context = { ...this.context, visible: this.isVisible && !document.hidden };
    // History is that of all clusters, so it has no menus.
    return this.panel === 'history' ? (
      <Content context={context} />
    ) : (
      <Frame context={context} hasPeriod={this.panel !== 'runs'}>
        <Content context={context} />
      </Frame>
    );
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    document.addEventListener('visibilitychange', this);
  }

  protected override onBeforeDetach(message: Message): void {
    document.removeEventListener('visibilitychange', this);
    super.onBeforeDetach(message);
  }

  protected override onAfterShow(): void {
    this.update();
  }

  protected override onAfterHide(): void {
    this.update();
  }

  protected override onCloseRequest(): void {
    this.dispose();
  }
}
