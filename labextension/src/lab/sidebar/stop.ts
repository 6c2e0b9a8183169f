import { Dialog, showDialog } from '@jupyterlab/apputils';

import { counted } from '../../shared/format';
import type { Client } from '../api/client';
import type { ClusterStatus } from '../api/shapes';

/** Stop a cluster from its card. The user is asked first only if a run would be cancelled. */
export async function stopCluster(client: Client, status: ClusterStatus): Promise<void> {
  await (status.active_runs ? askAndStop(client, status) : client.stop(status.name, status.started));
}

export async function askAndStop(client: Client, { name, started, active_runs }: ClusterStatus): Promise<void> {
  const loss = active_runs
    ? `It has ${counted(active_runs, 'run')} in progress, which will be cancelled.`
    : 'Its jobs will be removed.';
  const { button } = await showDialog({
    title: `Stop ${name}?`,
    body: `${loss} What is already cached stays.`,
    buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Stop' })],
    defaultButton: 0,
  });
  if (button.accept) {
    await client.stop(name, started);
  }
}
