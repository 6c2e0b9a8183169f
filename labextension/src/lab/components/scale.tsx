import { Dialog } from '@jupyterlab/apputils';
import { ReactWidget } from '@jupyterlab/ui-components';
import type { RJSFSchema } from '@rjsf/utils';
import * as React from 'react';

import { Failure } from '../../shared/components/notices';
import { messageOf } from '../../shared/errors';
import { formatCount } from '../../shared/format';
import type { Client } from '../api/client';
import type { ClusterStatus, ScaleRequest } from '../api/shapes';
import { Store } from '../state/store';
import { withTitles } from './refusals';

const FIELDS = { workers: { title: 'Workers' }, min_workers: { title: 'Shrink when idle to' } };

type Options = Record<string, RJSFSchema | undefined>;
type Refusal = Store<{ text: string | null }>;

/** Ask the user for a number of workers, within the bounds of the cluster's profile, and scale the cluster to it. */
export async function rescale(client: Client, { name, backend }: ClusterStatus, present: ScaleRequest): Promise<void> {
  // The dialog can do without the bounds, since the server checks them too.
  const offer = (await client.backends().catch(() => [])).find((each) => each.name === backend);
  const options = (offer?.options_schema.properties ?? {}) as Options;
  await new ScaleDialog(name, present, options, (request) => scaleTo(client, name, request)).launch();
}

/** Scale a cluster. A refusal names the numbers as the dialog does. */
export async function scaleTo(client: Client, cluster: string, request: ScaleRequest): Promise<void> {
  await client.scale(cluster, request).catch((cause: unknown) => {
    throw new Error(withTitles(messageOf(cause), FIELDS), { cause });
  });
}

/** A dialog that closes only once the server has accepted the number, so that a refusal shows where it was typed. */
class ScaleDialog extends Dialog<void> {
  private readonly refusal: Refusal;
  private isBusy = false;

  constructor(
    cluster: string,
    present: ScaleRequest,
    options: Options,
    private readonly send: (request: ScaleRequest) => Promise<void>,
  ) {
    const refusal: Refusal = new Store<{ text: string | null }>({ text: null });
    super({
      title: `Scale ${cluster}`,
      body: ReactWidget.create(<ScaleFields present={present} options={options} refusal={refusal} />),
      buttons: [Dialog.cancelButton(), Dialog.okButton({ label: 'Scale' })],
      focusNodeSelector: 'input',
    });
    this.refusal = refusal;
  }

  override resolve(index?: number): void {
    if (index === 0) {
      super.resolve(index);
    } else if (!this.isBusy && !this.node.querySelector(':invalid')) {
      void this.submit();
    }
  }

  private async submit(): Promise<void> {
    const typed = (name: string) => this.node.querySelector<HTMLInputElement>(`[name=${name}]:enabled`)?.valueAsNumber;
    this.isBusy = true;
    try {
      await this.send({ workers: typed('workers') ?? NaN, min_workers: typed('min_workers') ?? null });
      this.reject();
    } catch (error) {
      this.refusal.change({ text: messageOf(error) });
    } finally {
      this.isBusy = false;
    }
  }
}

function ScaleFields(props: { present: ScaleRequest; options: Options; refusal: Refusal }): React.ReactElement {
  const { present, options, refusal } = props;
  const { text } = React.useSyncExternalStore(refusal.subscribe, refusal.get);
  const [adaptive, setAdaptive] = React.useState(typeof present.min_workers === 'number');
  return (
    <div className="hepdeck-Dialog hepdeck-Scale" onChange={() => refusal.change({ text: null })}>
      <CountField name="workers" schema={options.workers} initial={present.workers} />
      <label>
        <input type="checkbox" checked={adaptive} onChange={({ target }) => setAdaptive(target.checked)} />
        Adaptive: ask for them only while there is work
      </label>
      <CountField
        name="min_workers"
        schema={options.min_workers}
        initial={present.min_workers ?? null}
        disabled={!adaptive}
      />
      {text && <Failure>{text}</Failure>}
    </div>
  );
}

function CountField(props: {
  name: keyof typeof FIELDS;
  schema: RJSFSchema | undefined;
  initial: number | null;
  disabled?: boolean;
}): React.ReactElement {
  const { name, schema, disabled } = props;
  const id = React.useId();
  // An option that may be None has its bounds in the first of its alternatives.
  const bounds = (schema?.anyOf?.[0] ?? schema ?? {}) as RJSFSchema;
  const choices = bounds.enum as number[] | undefined;
  const min = choices ? Math.min(...choices) : (bounds.minimum ?? 0);
  const max = choices ? Math.max(...choices) : bounds.maximum;
  const range = max === undefined ? `${formatCount(min)} or more` : `From ${formatCount(min)} to ${formatCount(max)}`;
  return (
    <div className="hepdeck-Field">
      <label htmlFor={id}>{FIELDS[name].title}</label>
      <input
        id={id}
        name={name}
        type="number"
        required
        min={min}
        max={max}
        disabled={disabled}
        defaultValue={props.initial ?? min}
        aria-describedby={`${id}-bounds`}
      />
      <small id={`${id}-bounds`}>{choices ? `One of ${choices.join(', ')}` : range}.</small>
    </div>
  );
}
