import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Checkbox, Field, submitHandler } from '../../shared/components/fields';
import { Empty, Failure, Warning } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';
import type { DataClient } from '../api/data-client';
import type { BackgroundOperation, ClusterStatus } from '../api/shapes';
import { OperationProgress, useOperation } from '../components/operation';
import { HistogramFigure } from './figure';

type InputName = 'expression' | 'filter' | 'bins' | 'low' | 'high';

/**
 * The form's fields as typed. `column` is the column that was clicked last. While `expression` equals it, the
 * expression is sent as a column name, not as C++.
 */
export type PlotForm = Record<InputName, string> & { column?: string };

export const EMPTY_FORM: PlotForm = { expression: '', filter: '', bins: '', low: '', high: '' };

/** A plot that was sent to the server. The form may have changed since. */
export type SubmittedPlot = { id: string; caption: string };

export function PlotSection(props: {
  dataClient: DataClient;
  cluster: ClusterStatus | undefined;
  text: string;
  tree: string;
  form: PlotForm;
  restored: SubmittedPlot | null;
  onForm: (form: PlotForm) => void;
  onSubmitted: (submitted: SubmittedPlot, form: PlotForm) => void;
  onEnded: () => void;
  onCopy: (code: string) => Promise<void>;
}): React.ReactElement {
  const { dataClient, cluster, form } = props;
  const [submitted, setSubmitted] = React.useState<(SubmittedPlot & { first?: BackgroundOperation }) | null>(
    props.restored,
  );
  const [logarithmic, setLogarithmic] = React.useState(false);
  const status = useOperation(dataClient, submitted?.first ?? submitted?.id ?? null, props.onEnded);
  const { operation } = status;
  const action = useAction();
  const { histogram = null, code = null, suggested_filter: suggested = null } = operation ?? {};

  async function plot(form: PlotForm): Promise<void> {
    if (!cluster) {
      return;
    }
    if (operation?.state === 'running') {
      await dataClient.cancel(operation.id);
    }
    const [expression, filter] = [form.expression.trim(), form.filter.trim()];
    const what = form.expression === form.column ? { column: form.column } : { expression };
    const quantity = {
      ...what,
      filter,
      bins: numberOrNull(form.bins),
      low: numberOrNull(form.low),
      high: numberOrNull(form.high),
    };
    const first = await dataClient.plot({ cluster: cluster.name, text: props.text, tree: props.tree, quantity });
    const started = { id: first.id, caption: filter ? `${expression}   where ${filter}` : expression };
    setSubmitted({ ...started, first });
    props.onSubmitted(started, form);
  }

  function plotWith(filter: string): void {
    props.onForm({ ...form, filter });
    action.run(() => plot({ ...form, filter }));
  }

  const input = (name: InputName) => ({
    value: form[name],
    spellCheck: false,
    onChange: (event: React.ChangeEvent<HTMLInputElement>) => props.onForm({ ...form, [name]: event.target.value }),
  });
  return (
    <section aria-label="Histogram" className="hepdeck-Histogram">
      <form className="hepdeck-Form" onSubmit={submitHandler(() => action.run(() => plot(form)))}>
        <div className="hepdeck-Row">
          <Field title="Column or expression" wide>
            <input required data-code placeholder="Muon_pt[Muon_eta > 0]" {...input('expression')} />
          </Field>
          <Field title="Filter" wide>
            <input data-code placeholder="nMuon == 2" {...input('filter')} />
          </Field>
        </div>
        <div className="hepdeck-Row">
          <Field title="Bins">
            <input type="number" min={1} max={5000} placeholder="auto" {...input('bins')} />
          </Field>
          <Field title="From">
            <input type="number" step="any" placeholder="auto" {...input('low')} />
          </Field>
          <Field title="To">
            <input type="number" step="any" placeholder="auto" {...input('high')} />
          </Field>
          <ActionButton submit disabled={!cluster || action.busy}>
            Plot
          </ActionButton>
          <ActionButton disabled={!code} onClick={() => action.run(() => props.onCopy(code ?? ''))}>
            Copy to notebook
          </ActionButton>
          <Checkbox title="Log scale" value={logarithmic} onChange={setLogarithmic} />
        </div>
      </form>
      {!cluster && <Warning>A plot runs on a cluster, and none is running. Start one in the hepdeck sidebar.</Warning>}
      {action.failure && <Failure>{action.failure}</Failure>}
      <OperationProgress
        dataClient={dataClient}
        status={status}
        cancelled={histogram ? 'Cancelled. This histogram holds only a part of the dataset.' : 'Cancelled.'}
      >
        {suggested && (
          <ActionButton disabled={!cluster || action.busy} title={suggested} onClick={() => plotWith(suggested)}>
            Add it and plot
          </ActionButton>
        )}
      </OperationProgress>
      {histogram && submitted && (
        <HistogramFigure histogram={histogram} caption={submitted.caption} logarithmic={logarithmic} />
      )}
      {!operation && <Empty>Choose a column, or write an expression in C++, then press Plot.</Empty>}
    </section>
  );
}

function numberOrNull(text: string): number | null {
  return text === '' ? null : Number(text);
}
