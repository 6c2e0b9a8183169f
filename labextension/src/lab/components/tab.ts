/** Wraps a React view in a JupyterLab tab that is restored on reload. */

import type { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import { WidgetTracker, type ICommandPalette } from '@jupyterlab/apputils';
import type { ILauncher } from '@jupyterlab/launcher';
import { ReactWidget, type LabIcon } from '@jupyterlab/ui-components';
import { UUID, type ReadonlyPartialJSONObject } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';
import type * as React from 'react';

export interface TabHandle<State> {
  readonly state: State;
  /** How many times the tab has been shown. */
  readonly timesShown: number;
  save(changes: Partial<State>): void;
}

export class Tab<State extends ReadonlyPartialJSONObject> extends ReactWidget implements TabHandle<State> {
  readonly saved = new Signal<this, void>(this);
  timesShown = 0;

  constructor(
    public state: State,
    private readonly view: (tab: TabHandle<State>) => React.ReactElement,
  ) {
    super();
    this.node.tabIndex = -1;
    this.addClass('hepdeck-View');
    this.addClass('hepdeck-DataView');
  }

  save(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.saved.emit();
  }

  /** A tab that is restored behind others asks the server for nothing until it is shown. */
  protected override render(): React.ReactElement | null {
    return this.timesShown || this.isVisible ? this.view(this) : null;
  }

  protected override onAfterShow(): void {
    this.timesShown++;
    this.update();
  }

  protected override onActivateRequest(): void {
    (this.node.querySelector<HTMLElement>('textarea, select') ?? this.node).focus();
  }

  protected override onCloseRequest(): void {
    this.dispose();
  }
}

export interface TabDefinition<State> {
  readonly command: string;
  readonly title: string;
  readonly caption: string;
  readonly icon: LabIcon;
  /** Whether the command activates a tab that is already open, instead of opening a second one. */
  readonly single?: boolean;
  readonly view: (tab: TabHandle<State>) => React.ReactElement;
  readonly onClosed?: (state: State) => void;
}

/** Add the command that opens a tab, with its palette entry and launcher card. */
export function registerTab<State extends ReadonlyPartialJSONObject>(
  app: JupyterFrontEnd,
  definition: TabDefinition<State>,
  restorer: ILayoutRestorer | null,
  palette: ICommandPalette | null,
  launcher: ILauncher | null,
): void {
  const { command, title, caption, icon } = definition;
  const tracker = new WidgetTracker<Tab<State>>({ namespace: command.replace(':', '-') });

  async function open(id: string, state: State): Promise<Tab<State>> {
    const tab = new Tab(state, definition.view);
    tab.id = id;
    Object.assign(tab.title, { label: title, caption, icon, closable: true });
    tab.saved.connect(() => void tracker.save(tab));
    tab.disposed.connect(() => definition.onClosed?.(tab.state));
    app.shell.add(tab, 'main');
    await tracker.add(tab);
    return tab;
  }

  app.commands.addCommand(command, {
    label: ({ isPalette }) => (isPalette ? `Open ${title}` : title),
    caption,
    icon: ({ isPalette }) => (isPalette ? undefined : icon),
    describedBy: { args: { type: 'object', properties: { id: { type: 'string' }, state: { type: 'object' } } } },
    execute: async ({ id, state = {} }) => {
      const existing = definition.single ? tracker.find(() => true) : undefined;
      const tab = existing ?? (await open(typeof id === 'string' ? id : `hepdeck-${UUID.uuid4()}`, state as State));
      if (!id) {
        app.shell.activateById(tab.id);
      }
      // JupyterLab's launcher replaces itself with the widget that the command returns.
      return tab;
    },
  });
  palette?.addItem({ command, category: 'hepdeck', args: { isPalette: true } });
  launcher?.add({ command, category: 'hepdeck' });
  void restorer?.restore(tracker, { command, args: ({ id, state }) => ({ id, state }), name: ({ id }) => id });
}
