import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ReactWidget } from '@jupyterlab/ui-components';
import { Signal } from '@lumino/signaling';
import * as React from 'react';

import { counted, formatCount } from '../../shared/format';
import type { LiveSocket } from '../api/live';
import type { ClusterStatus } from '../api/shapes';
import { hepdeckIcon } from '../icon';
import type { ClusterSelection } from '../state/cluster-selection';
import type { Preferences } from '../state/preferences';
import type { Store } from '../state/store';
import { IClusterSelection, IConnection, IPreferences, OPEN_SIDEBAR, type Connection } from '../tokens';

const ID = 'hepdeck:status';

export const statusPlugin: JupyterFrontEndPlugin<void> = {
  id: ID,
  description: 'Shows the chosen cluster in the status bar.',
  autoStart: true,
  requires: [IConnection, IClusterSelection, IPreferences],
  optional: [IStatusBar],
  activate: (
    app,
    { live }: Connection,
    selection: ClusterSelection,
    preferences: Store<Preferences>,
    bar: IStatusBar | null,
  ) => {
    const changed = new Signal<object, void>(preferences);
    preferences.subscribe(() => changed.emit());
    const open = () => void app.commands.execute(OPEN_SIDEBAR);
    bar?.registerStatusItem(ID, {
      item: ReactWidget.create(<Status live={live} selection={selection} onClick={open} />),
      align: 'left',
      rank: 10,
      isActive: () => preferences.get().showStatus,
      activeStateChanged: changed,
    });
  },
};

function Status({
  live,
  selection,
  onClick,
}: {
  live: LiveSocket;
  selection: ClusterSelection;
  onClick: () => void;
}): React.ReactNode {
  const { value, failure } = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const status = React.useSyncExternalStore(selection.subscribe, () => selection.active);
  const text = status ? `${status.name}: ${summaryOf(status)}` : value && 'No cluster';
  return (
    (failure ?? text) && (
      <button className="hepdeck-Status" title={failure ?? status?.message ?? 'Show the clusters'} onClick={onClick}>
        <hepdeckIcon.react tag="span" stylesheet="statusBar" />
        {failure ? 'No contact' : text}
      </button>
    )
  );
}

function summaryOf({ state, ready, requested, active_runs, failed, jobs }: ClusterStatus): string {
  if (state !== 'running') {
    return state;
  }
  const held = jobs.filter((job) => job.state === 'held').length;
  const parts = [
    `${formatCount(ready)} of ${counted(requested, 'worker')}`,
    failed && 'gave up',
    held > 0 && `${counted(held, 'job')} held`,
    active_runs > 0 && counted(active_runs, 'run'),
  ];
  return parts.filter(Boolean).join(', ');
}
