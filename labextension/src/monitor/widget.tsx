import { ReactWidget } from '@jupyterlab/ui-components';
import type { Message } from '@lumino/messaging';
import * as React from 'react';

import type { Live } from '../api/live';
import { hepdeckIcon } from '../icon';
import { Monitor } from './monitor';
import type { Cancel } from './runs';

/** The monitor as a tab of the main area. It asks for activity only while it can be seen. */
export class MonitorWidget extends ReactWidget {
  private chosen: string | null = null;

  constructor(
    private readonly live: Live,
    private readonly onCancel: Cancel,
    private readonly onChosen: () => void,
  ) {
    super();
    this.id = 'hepdeck-monitor';
    this.title.label = 'Cluster Monitor';
    this.title.icon = hepdeckIcon;
    this.title.closable = true;
    this.node.tabIndex = -1;
    this.addClass('hepdeck-Monitor');
  }

  get cluster(): string | null {
    return this.chosen;
  }

  readonly choose = (cluster: string): void => {
    this.chosen = cluster;
    this.follow();
    this.update();
    this.onChosen();
  };

  protected override render(): React.ReactElement {
    return <Monitor live={this.live} cluster={this.chosen} onChoose={this.choose} onCancel={this.onCancel} />;
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    this.follow();
  }

  protected override onAfterShow(): void {
    this.follow();
  }

  protected override onAfterHide(): void {
    this.live.pause();
  }

  protected override onCloseRequest(): void {
    this.live.pause();
    this.dispose();
  }

  private follow(): void {
    if (this.isVisible) {
      this.live.open();
      if (this.chosen) {
        this.live.watch(this.chosen);
      }
    }
  }
}
