import * as React from 'react';

import type { ClusterStatus } from '../api/shapes';
import { Act, Field, submitting } from '../caches/controls';
import { Progress, useErrand } from '../caches/errand';
import type { Errand, Requests } from '../caches/requests';
import { useAction } from '../components/action';
import { Empty, Failure, Warning } from '../components/notices';
import { Figure } from './figure';

type Typed = 'expression' | 'filter' | 'bins' | 'low' | 'high';

/** As typed. `column` is the column that was clicked last. While `expression` equals it, that is a name and no C++. */
export type Form = Record<Typed, string> & { column?: string };

export const EMPTY_FORM: Form = { expression: '', filter: '', bins: '', low: '', high: '' };

/** A plot that was asked for. The form may have changed since. */
export type Asked = { id: string; caption: string };

export function Plot(props: {
  requests: Requests;
  cluster: ClusterStatus | undefined;
  text: string;
  tree: string;
  form: Form;
  restored: Asked | null;
  onForm: (form: Form) => void;
  onAsked: (asked: Asked, form: Form) => void;
  onEnded: () => void;
  onCopy: (code: string) => Promise<void>;
}): React.ReactElement {
  const { requests, cluster, form } = props;
  const [asked, setAsked] = React.useState<(Asked & { first?: Errand }) | null>(props.restored);
  const [logarithmic, setLogarithmic] = React.useState(false);
  const followed = useErrand(requests, asked?.first ?? asked?.id ?? null, props.onEnded);
  const { errand } = followed;
  const action = useAction();
  const { histogram = null, code = null, suggested_filter: suggested = null } = errand ?? {};

  async function plot(form: Form): Promise<void> {
    if (!cluster) {
      return;
    }
    if (errand?.state === 'running') {
      await requests.cancel(errand.id);
    }
    const [expression, filter] = [form.expression.trim(), form.filter.trim()];
    const what = form.expression === form.column ? { column: form.column } : { expression };
    const quantity = { ...what, filter, bins: given(form.bins), low: given(form.low), high: given(form.high) };
    const first = await requests.plot({ cluster: cluster.name, text: props.text, tree: props.tree, quantity });
    const begun = { id: first.id, caption: filter ? `${expression}   where ${filter}` : expression };
    setAsked({ ...begun, first });
    props.onAsked(begun, form);
  }

  function plotWith(filter: string): void {
    props.onForm({ ...form, filter });
    action.run(() => plot({ ...form, filter }));
  }

  const input = (name: Typed) => ({
    value: form[name],
    spellCheck: false,
    onChange: (event: React.ChangeEvent<HTMLInputElement>) => props.onForm({ ...form, [name]: event.target.value }),
  });
  return (
    <section aria-label="Histogram" className="hepdeck-Histogram">
      <form className="hepdeck-Form" onSubmit={submitting(() => action.run(() => plot(form)))}>
        <div className="hepdeck-Line">
          <Field title="Column or expression" wide>
            <input required data-code placeholder="Muon_pt[Muon_eta > 0]" {...input('expression')} />
          </Field>
          <Field title="Filter" wide>
            <input data-code placeholder="nMuon == 2" {...input('filter')} />
          </Field>
        </div>
        <div className="hepdeck-Line">
          <Field title="Bins">
            <input type="number" min={1} max={5000} placeholder="auto" {...input('bins')} />
          </Field>
          <Field title="From">
            <input type="number" step="any" placeholder="auto" {...input('low')} />
          </Field>
          <Field title="To">
            <input type="number" step="any" placeholder="auto" {...input('high')} />
          </Field>
          <Act submits off={!cluster || action.busy}>
            Plot
          </Act>
          <Act off={!code} onClick={() => action.run(() => props.onCopy(code ?? ''))}>
            Copy to notebook
          </Act>
          <label className="hepdeck-Tick">
            <input type="checkbox" checked={logarithmic} onChange={(event) => setLogarithmic(event.target.checked)} />
            Log scale
          </label>
        </div>
      </form>
      {!cluster && <Warning>A plot runs on a cluster, and none is running. Start one in the hepdeck sidebar.</Warning>}
      {action.failure && <Failure>{action.failure}</Failure>}
      <Progress
        requests={requests}
        followed={followed}
        cancelled={histogram ? 'Cancelled. This histogram holds only a part of the dataset.' : 'Cancelled.'}
      >
        {suggested && (
          <Act off={!cluster || action.busy} title={suggested} onClick={() => plotWith(suggested)}>
            Add it and plot
          </Act>
        )}
      </Progress>
      {histogram && asked && <Figure histogram={histogram} caption={asked.caption} logarithmic={logarithmic} />}
      {!errand && <Empty>Choose a column, or write an expression in C++, then press Plot.</Empty>}
    </section>
  );
}

function given(text: string): number | null {
  return text === '' ? null : Number(text);
}
