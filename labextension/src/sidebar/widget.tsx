import { PanelWithToolbar, ReactWidget, SidePanel } from '@jupyterlab/ui-components';
import { AccordionPanel } from '@lumino/widgets';
import * as React from 'react';

import { hepdeckIcon } from '../icon';
import type { Connection } from '../tokens';
import type { Workspace } from './card';
import { Clusters } from './clusters';
import { Launcher } from './launcher';

/** The left sidebar. It is filled, and asks the server for anything, only when first shown. */
export class Sidebar extends SidePanel {
  constructor(
    private readonly connection: Connection,
    private readonly workspace: Workspace,
  ) {
    super();
    this.id = 'hepdeck-sidebar';
    this.title.icon = hepdeckIcon;
    this.title.caption = 'hepdeck';
    this.addClass('hepdeck-Sidebar');
  }

  protected override onAfterShow(): void {
    if (this.widgets.length) {
      return;
    }
    this.connection.live.open();
    this.addSection('Clusters', <Clusters connection={this.connection} workspace={this.workspace} />);
    this.addSection('New cluster', <Launcher client={this.connection.client} />);
    if (this.content instanceof AccordionPanel) {
      this.content.setRelativeSizes([1, 2]);
    }
  }

  private addSection(title: string, content: React.ReactElement): void {
    const section = new PanelWithToolbar();
    section.title.label = title;
    section.addClass('hepdeck-Section');
    section.addWidget(ReactWidget.create(content));
    this.addWidget(section);
  }
}
