import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';

import { messageOf } from '../../shared/errors';
import { IConnection, type Connection } from '../tokens';

/**
 * A busy kernel receives a widget's click only over a subshell, and JupyterLab 4.7 uses none by default. So the page
 * also sends the cancellation to the cluster. The markup that it reads is that of hepdeck's run widget.
 */
export const cancelPlugin: JupyterFrontEndPlugin<void> = {
  id: 'hepdeck:cancel',
  description: 'Lets the Cancel button under a cell work while its kernel is busy.',
  autoStart: true,
  requires: [IConnection],
  activate: (app, { client }: Connection) => {
    app.shell.node.addEventListener('click', ({ target }) => {
      const widget = target instanceof Element ? target.closest('button')?.closest('.hepdeck-run') : null;
      const { cluster, run } = widget?.querySelector<HTMLElement>('[data-run]')?.dataset ?? {};
      if (cluster && run) {
        client
          .cancel(cluster, run)
          .catch((error: unknown) =>
            showErrorMessage('Cannot cancel the run', `${messageOf(error)} Interrupt the kernel instead.`),
          );
      }
    });
  },
};
