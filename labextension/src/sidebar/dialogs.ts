import { Dialog, InputDialog, showDialog } from '@jupyterlab/apputils';

import type { ClusterStatus } from '../api/shapes';
import { counted } from '../format';

/** The number typed, or null if the user cancelled. The server says what is wrong with a bad one. */
export async function askForWorkers({ name, requested }: ClusterStatus): Promise<number | null> {
  const { value } = await InputDialog.getNumber({
    title: `Scale ${name}`,
    label: 'Workers',
    value: requested,
    okLabel: 'Scale',
  });
  return value;
}

export async function confirmStop({ name, active_runs }: ClusterStatus): Promise<boolean> {
  const { button } = await showDialog({
    title: `Stop ${name}?`,
    body: `It has ${counted(active_runs, 'run')} in progress, which will fail. What is already cached stays.`,
    buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Stop' })],
    defaultButton: 0,
  });
  return button.accept;
}
