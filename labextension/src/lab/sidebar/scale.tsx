import { Dialog, showDialog } from '@jupyterlab/apputils';
import { ReactWidget } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { Client } from '../api/client';
import type { ScaleRequest } from '../api/shapes';

/** Ask the user for a number of workers, and scale the cluster to it. The server validates the number. */
export async function rescale(client: Client, cluster: string, present: ScaleRequest): Promise<void> {
  const { value } = await showDialog<ScaleRequest>({
    title: `Scale ${cluster}`,
    body: new ScaleBody(present),
    buttons: [Dialog.cancelButton(), Dialog.okButton({ label: 'Scale' })],
    focusNodeSelector: 'input',
  });
  if (value) {
    await client.scale(cluster, value);
  }
}

class ScaleBody extends ReactWidget implements Dialog.IBodyWidget<ScaleRequest> {
  constructor(private readonly present: ScaleRequest) {
    super();
    this.addClass('hepdeck-Dialog');
  }

  getValue(): ScaleRequest {
    const typed = (name: string) => this.node.querySelector<HTMLInputElement>(`[name=${name}]:enabled`)?.valueAsNumber;
    return { workers: typed('workers') ?? NaN, min_workers: typed('min_workers') ?? null };
  }

  protected override render(): React.ReactElement {
    return <ScaleFields present={this.present} />;
  }
}

function ScaleFields({ present }: { present: ScaleRequest }): React.ReactElement {
  const [adaptive, setAdaptive] = React.useState(typeof present.min_workers === 'number');
  return (
    <>
      <label className="hepdeck-Field">
        Workers
        <input name="workers" type="number" required defaultValue={present.workers} />
      </label>
      <label>
        <input type="checkbox" checked={adaptive} onChange={({ target }) => setAdaptive(target.checked)} />
        Adaptive: ask for them only while there is work
      </label>
      <label className="hepdeck-Field">
        Shrink when idle to
        <input name="min_workers" type="number" required disabled={!adaptive} defaultValue={present.min_workers ?? 0} />
      </label>
    </>
  );
}
