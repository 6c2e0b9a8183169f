import { Dialog, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';

import { Empty } from '../../shared/components/notices';

export async function showScript(backend: string, script: string | null): Promise<void> {
  await showDialog({
    title: `Job script for ${backend}`,
    body: (
      <div className="hepdeck-Dialog">
        {script === null ? (
          <Empty>It submits no jobs, so there is no script.</Empty>
        ) : (
          <>
            <p>This is the first job. The scheduler's address is filled in when the cluster starts.</p>
            <pre className="hepdeck-Preformatted" tabIndex={0}>
              {script}
            </pre>
          </>
        )}
      </div>
    ),
    buttons: [Dialog.okButton({ label: 'Close' })],
  });
}
