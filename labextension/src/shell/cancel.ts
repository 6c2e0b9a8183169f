import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';

import { messageOf } from '../components/action';
import { IConnection, type Connection } from '../tokens';

/**
 * A busy kernel hears a widget's button only over a subshell, and JupyterLab 4.7 uses none by default. So the page
 * also asks the cluster. The markup is that of hepdeck's _run_widget.py.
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
