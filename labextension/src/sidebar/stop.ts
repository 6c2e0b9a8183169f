import { Dialog, showDialog } from '@jupyterlab/apputils';

import type { Client } from '../api/client';
import type { ClusterStatus } from '../api/shapes';
import { counted } from '../format';

export async function stopCluster(client: Client, status: ClusterStatus): Promise<void> {
  if (status.active_runs === 0 || (await confirmStop(status))) {
    await client.stop(status.name);
  }
}

async function confirmStop({ name, active_runs }: ClusterStatus): Promise<boolean> {
  const { button } = await showDialog({
    title: `Stop ${name}?`,
    body: `It has ${counted(active_runs, 'run')} in progress, which will be cancelled. What is already cached stays.`,
    buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Stop' })],
    defaultButton: 0,
  });
  return button.accept;
}
