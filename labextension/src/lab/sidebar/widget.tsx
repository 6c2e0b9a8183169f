import type { IStateDB } from '@jupyterlab/statedb';
import { PanelWithToolbar, ReactWidget, SidePanel } from '@jupyterlab/ui-components';
import { AccordionPanel } from '@lumino/widgets';
import * as React from 'react';

import { hepdeckIcon } from '../icon';
import { Launcher } from '../launcher/launcher';
import type { Connection } from '../tokens';
import type { ClusterActions } from './card';
import { Clusters } from './clusters';

/** The left sidebar. Its sections are filled only when it is first shown. */
export class Sidebar extends SidePanel {
  private readonly clusters = this.addSection('Clusters');
  private readonly launcher = this.addSection('New cluster');

  constructor(
    private readonly connection: Connection,
    private readonly state: IStateDB,
    private readonly actions: ClusterActions,
  ) {
    super();
    this.id = 'hepdeck-sidebar';
    this.title.icon = hepdeckIcon;
    this.title.caption = 'hepdeck';
    this.node.tabIndex = -1;
    this.addClass('hepdeck-Sidebar');
    this.openSections();
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onAfterShow(): void {
    // Never open empty. JupyterLab 4.4 restores every section as closed if the sidebar was out of sight.
    if (this.clusters.isHidden && this.launcher.isHidden) {
      this.openSections();
    }
    if (this.clusters.widgets.length) {
      return;
    }
    this.clusters.addWidget(ReactWidget.create(<Clusters connection={this.connection} actions={this.actions} />));
    this.launcher.addWidget(ReactWidget.create(<Launcher client={this.connection.client} state={this.state} />));
  }

  private openSections(): void {
    if (this.content instanceof AccordionPanel) {
      this.content.expand(0);
      this.content.expand(1);
      this.content.setRelativeSizes([1, 1]);
    }
  }

  private addSection(title: string): PanelWithToolbar {
    const section = new PanelWithToolbar();
    section.title.label = title;
    section.addClass('hepdeck-Section');
    this.addWidget(section);
    return section;
  }
}
