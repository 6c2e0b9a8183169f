import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Checkbox, submitHandler } from '../../shared/components/fields';
import { Empty, Failure, Warning } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';
import type { DataClient } from '../api/data-client';
import type { BackgroundOperation, ClusterStatus } from '../api/shapes';
import { OperationProgress, useOperation } from '../components/operation';
import { DatasetCuts, explorationOf } from '../explore/dataset-cuts';
import type { ExplorationRequest } from '../explore/shapes';
import { HistogramFigure, MapFigure } from './figure';
import { PlotFields, quantityOf, type PlotForm } from './form';
import { savable, type Samples } from './samples';
import { StackFigure } from './stack-figure';

const FORMATS = ['pdf', 'png', 'root'] as const;

/** A plot that was sent to the server. `asked` tells whether the form has changed since. */
export type SubmittedPlot = { id: string; asked?: string };

export function PlotSection(props: {
  dataClient: DataClient;
  cluster: ClusterStatus | undefined;
  text: string;
  tree: string;
  form: PlotForm;
  samples: Samples;
  restored: SubmittedPlot | null;
  onForm: (form: PlotForm) => void;
  onSubmitted: (submitted: SubmittedPlot) => void;
  onEnded: () => void;
  onCopy: (code: string) => Promise<void>;
}): React.ReactElement {
  const { dataClient, cluster, form } = props;
  const [submitted, setSubmitted] = React.useState<(SubmittedPlot & { first?: BackgroundOperation }) | null>(
    props.restored,
  );
  const status = useOperation(dataClient, submitted?.first ?? submitted?.id ?? null, props.onEnded);
  const { operation } = status;
  const action = useAction();
  const { code = null, suggested_filter: suggested = null } = operation ?? {};
  const isDone = operation?.state === 'done';
  const isPartial = Boolean(operation?.histogram ?? operation?.histogram_2d);
  const askedBy = (form: PlotForm) => ({
    quantity: quantityOf(form),
    stack: form.kind === 'stack' ? props.samples : null,
  });

  async function plot(form: PlotForm): Promise<void> {
    if (!cluster) {
      return;
    }
    if (operation?.state === 'running') {
      await dataClient.cancel(operation.id);
    }
    const asked = askedBy(form);
    const first = await dataClient.plot({ cluster: cluster.name, text: props.text, tree: props.tree, ...asked });
    setSubmitted({ id: first.id, first, asked: JSON.stringify(asked) });
    props.onSubmitted({
      id: first.id,
      asked: JSON.stringify({ ...asked, stack: asked.stack && savable(asked.stack) }),
    });
  }

  function plotWith(filter: string): void {
    props.onForm({ ...form, filter });
    action.run(() => plot({ ...form, filter }));
  }

  async function save(format: (typeof FORMATS)[number]): Promise<void> {
    const { base64 } = await dataClient.exportPlot(operation?.id ?? '', format, form.logarithmic);
    const link = document.createElement('a');
    link.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (each) => each.charCodeAt(0))]));
    link.download = `plot_${operation?.titles?.x.replace(/\W+/g, '_').slice(0, 60) ?? ''}.${format}`;
    link.click();
    URL.revokeObjectURL(link.href);
  }

  const [explored, setExplored] = React.useState<ExplorationRequest | null>(null);
  const canExplore = isDone && cluster && submitted?.asked === JSON.stringify(askedBy(form)) && form.kind !== 'map';
  function explore(): void {
    if (canExplore) {
      setExplored(
        explorationOf({ cluster: cluster.name, text: props.text, tree: props.tree, ...askedBy(form) }, operation),
      );
    }
  }
  if (explored) {
    const { onCopy } = props;
    return (
      <DatasetCuts
        client={dataClient.client}
        request={explored}
        isStopped={!cluster}
        onCopy={onCopy}
        onClose={() => setExplored(null)}
      />
    );
  }

  return (
    <section aria-label="Histogram" className="hepdeck-Histogram">
      <form className="hepdeck-Form" onSubmit={submitHandler(() => action.run(() => plot(form)))}>
        <PlotFields form={form} onForm={props.onForm} />
        <div className="hepdeck-Row">
          <ActionButton submit disabled={!cluster || action.busy}>
            Plot
          </ActionButton>
          <ActionButton
            disabled={!canExplore}
            title="Move the cuts of a finished plot of one dimension"
            onClick={() => action.run(explore)}
          >
            Live cuts
          </ActionButton>
          <ActionButton disabled={!code} onClick={() => action.run(() => props.onCopy(code ?? ''))}>
            Copy to notebook
          </ActionButton>
          <Checkbox
            title="Log scale"
            value={form.logarithmic}
            onChange={(logarithmic) => props.onForm({ ...form, logarithmic })}
          />
          <div role="group" aria-label="Export" className="hepdeck-PlotExport">
            Export
            {FORMATS.map((format) => (
              <ActionButton
                key={format}
                disabled={!isDone || action.busy}
                onClick={() => action.run(() => save(format))}
              >
                {format.toUpperCase()}
              </ActionButton>
            ))}
          </div>
        </div>
      </form>
      {!cluster && <Warning>A plot runs on a cluster, and none is running. Start one in the hepdeck sidebar.</Warning>}
      {action.failure && <Failure>{action.failure}</Failure>}
      <OperationProgress
        dataClient={dataClient}
        status={status}
        cancelled={isPartial ? 'Cancelled. This histogram holds only a part of the dataset.' : 'Cancelled.'}
      >
        {suggested && (
          <ActionButton disabled={!cluster || action.busy} title={suggested} onClick={() => plotWith(suggested)}>
            Add it and plot
          </ActionButton>
        )}
      </OperationProgress>
      {isDone && submitted?.asked && submitted.asked !== JSON.stringify(askedBy(form)) && (
        <Warning>The fields have changed since this plot. Press Plot to follow them.</Warning>
      )}
      {operation && <PlotFigure operation={operation} logarithmic={form.logarithmic} />}
      {!operation && (
        <Empty>
          {form.kind === 'stack' ? 'List the samples and the luminosity. Choose' : 'Choose'} a column, or write an
          expression in C++, then press Plot.
        </Empty>
      )}
    </section>
  );
}

function PlotFigure(props: { operation: BackgroundOperation; logarithmic: boolean }): React.ReactNode {
  const { state, titles, histogram, histogram_2d: map, stack } = props.operation;
  if (!titles || state === 'failed') {
    return null;
  }
  const shared = { titles, logarithmic: props.logarithmic };
  return (
    (histogram && <HistogramFigure histogram={histogram} {...shared} />) ??
    (map && <MapFigure histogram={map} {...shared} />) ??
    (stack && <StackFigure stack={stack} {...shared} />)
  );
}
