import { JSONExt, type ReadonlyJSONObject } from '@lumino/coreutils';
import * as React from 'react';

import { messageOf } from '../../shared/errors';
import type { Client } from '../api/client';
import type { BackendInfo } from '../api/shapes';
import { refusedOptions } from '../components/refusals';
import { changedOptions, defaultValues, optionsOf, restoredValues, type Values } from './fields';

export interface FormValues {
  /** The backend, as it was offered when the values were last fitted to it. */
  readonly offer: BackendInfo;
  /** The options that were carried over to that offer. */
  readonly carried: Values;
  readonly values: Values;
  /** The titles of the options that were not carried over. */
  readonly dropped: readonly string[];
}

/** The form's values. They begin as `remembered`, and lose whatever the backend's bounds do not allow, now or later. */
export function useFormValues(
  client: Client,
  backend: BackendInfo,
  remembered: Values,
): [FormValues, React.Dispatch<React.SetStateAction<FormValues>>] {
  const [form, setForm] = React.useState(() => fitted(backend, remembered));
  const { offer, carried } = form;
  if (!JSONExt.deepEqual(offer.options_schema as ReadonlyJSONObject, backend.options_schema as ReadonlyJSONObject)) {
    const next = fitted(backend, changedOptions(offer, form.values));
    setForm({ ...next, values: { ...next.values, name: form.values.name } as Values });
  }

  React.useEffect(() => {
    let isCurrent = true;
    void refusedByServer(client, offer.name, carried).then((refused) => {
      if (isCurrent && refused.length) {
        setForm((now) => withoutOptions(now, refused));
      }
    });
    return () => {
      isCurrent = false;
    };
  }, [client, offer, carried]);
  return [form, setForm];
}

function fitted(offer: BackendInfo, options: Values): FormValues {
  const restored = restoredValues(offer, options);
  const values = { ...defaultValues(offer), ...restored.values };
  return { offer, carried: changedOptions(offer, values), values, dropped: restored.dropped };
}

/** Put these options back to their defaults, except those that the user has changed in the meantime. */
function withoutOptions(form: FormValues, keys: string[]): FormValues {
  const { offer, carried, values } = form;
  const stale = optionsOf(offer).filter(
    ([key]) => keys.includes(key) && JSONExt.deepEqual(values[key] ?? null, carried[key] ?? null),
  );
  const defaults = defaultValues(offer);
  return {
    ...form,
    values: { ...values, ...Object.fromEntries(stale.map(([key]) => [key, defaults[key]])) } as Values,
    dropped: [...form.dropped, ...stale.map(([key, { title }]) => title ?? key)],
  };
}

/**
 * Return the options that the server refuses. A schema cannot hold the bounds of a size or a duration, or those that
 * one option sets for another. One refusal can hide the next, so the server is asked again about the rest.
 */
async function refusedByServer(client: Client, backend: string, options: Values): Promise<string[]> {
  if (!Object.keys(options).length) {
    return [];
  }
  const refused = await client.preview({ backend, options }).then(
    (): string[] => [],
    (error: unknown) => refusedOptions(messageOf(error)).filter((key) => key in options),
  );
  const rest = Object.fromEntries(Object.entries(options).filter(([key]) => !refused.includes(key)));
  return refused.length ? [...refused, ...(await refusedByServer(client, backend, rest))] : [];
}
