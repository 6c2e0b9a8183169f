import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { ColumnList } from '../../shared/components/column-list';
import { optionsFromNames, SelectField, submitHandler } from '../../shared/components/fields';
import { Empty, Loading, Retry, Warning } from '../../shared/components/notices';
import { counted, formatBytes } from '../../shared/format';
import { useFetched } from '../../shared/hooks/fetched';
import { useLastValue } from '../../shared/hooks/last-value';
import type { Client } from '../api/client';
import type { DataClient } from '../api/data-client';
import type { LiveSocket } from '../api/live';
import type { ClusterStatus, Dataset } from '../api/shapes';
import { FileListField } from '../components/file-list';
import type { TabHandle } from '../components/tab';
import { EMPTY_FORM, withColumn, type PlotForm } from './form';
import { PlotSection, type SubmittedPlot } from './plot';
import { RegisteredDatasets } from './registered';
import { firstSamples, SamplesEditor, savable, type Samples } from './samples';

export type DatasetState = {
  text?: string;
  /** Whether URL queries or passwords were removed from `text` before it was saved. */
  isRedacted?: boolean;
  /** In a tab that was opened from the file browser: the list that names its file. */
  ownText?: string;
  tree?: string | null;
  cluster?: string;
  form?: Partial<PlotForm>;
  samples?: Samples;
  plot?: SubmittedPlot | null;
};

// Longer file lists are not saved, since JupyterLab writes the whole workspace at every change of layout.
const LONGEST_SAVED = 200_000;

export interface DatasetViewProps {
  readonly client: Client;
  readonly dataClient: DataClient;
  readonly live: LiveSocket;
  /** The cluster to select first. */
  readonly initialCluster: string | null;
  readonly onCopy: (code: string) => Promise<void>;
}

export function DatasetView(props: DatasetViewProps & { tab: TabHandle<DatasetState> }): React.ReactElement {
  const { live, tab } = props;
  const clusters = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const running = clusters.value?.filter(({ state }) => state === 'running') ?? [];
  const [preferred, setPreferred] = React.useState(tab.state.cluster ?? props.initialCluster);
  const cluster = running.find(({ name }) => name === preferred) ?? running[0];
  const [typed, setTyped] = React.useState(tab.state.text ?? '');
  // A URL without its query may name another file, so a redacted list is not opened until the user asks.
  const [opened, setOpened] = React.useState({ text: tab.state.isRedacted ? '' : typed, times: 0 });

  // The samples outlast the opening of another list.
  const [samples, setSamples] = React.useState(tab.state.samples);

  function open(text = typed, tree: string | null = null): void {
    cancelPlot(props.dataClient, tab.state);
    tab.save({ text: '', tree, plot: null });
    setTyped(text);
    setOpened({ text, times: opened.times + 1 });
  }

  return (
    <>
      <form className="hepdeck-Row hepdeck-DatasetForm" aria-label="Dataset" onSubmit={submitHandler(() => open())}>
        <FileListField value={typed} onChange={setTyped} />
        <div>
          <SelectField
            title="Cluster"
            value={cluster?.name ?? ''}
            options={
              cluster ? optionsFromNames(running.map(({ name }) => name)) : [{ value: '', label: 'None is running' }]
            }
            onChange={(name) => {
              setPreferred(name);
              tab.save({ cluster: name });
            }}
          />
          <ActionButton submit title="Shift+Enter in the list does the same">
            Open
          </ActionButton>
        </div>
      </form>
      <RegisteredDatasets client={props.client} open={!opened.text} onPick={open} />
      {clusters.failure && <Warning>{clusters.failure}</Warning>}
      {!opened.text ? (
        <Empty>Paste files and press Open, or open a .root file from the file browser.</Empty>
      ) : (clusters.value ?? clusters.failure) ? (
        <OpenDataset
          key={opened.times}
          {...props}
          text={opened.text}
          cluster={cluster}
          samples={samples ?? firstSamples(opened.text)}
          onSamples={(changed) => {
            setSamples(changed);
            tab.save({ samples: savable(changed) });
          }}
        />
      ) : (
        <Loading>Opening the dataset…</Loading>
      )}
    </>
  );
}

function OpenDataset(
  props: DatasetViewProps & {
    tab: TabHandle<DatasetState>;
    text: string;
    cluster: ClusterStatus | undefined;
    samples: Samples;
    onSamples: (samples: Samples) => void;
  },
): React.ReactElement {
  const { dataClient, tab, text } = props;
  const cluster = props.cluster?.name;
  const [file, setFile] = React.useState(0);
  const [tree, setTree] = React.useState(tab.state.tree ?? null);
  const [form, setForm] = React.useState({ ...EMPTY_FORM, ...tab.state.form });
  const [prefersSamples, setPrefersSamples] = React.useState(true);
  const showsSamples = form.kind === 'stack' && prefersSamples;
  const { value, failure, reload } = useFetched(
    React.useCallback(() => dataClient.dataset({ text, cluster, file, tree }), [dataClient, text, cluster, file, tree]),
  );
  const dataset = useLastValue(value);
  const { text: saved, is_redacted: isRedacted } = dataset ?? {};
  React.useEffect(() => {
    if (saved !== undefined) {
      const kept = saved.length <= LONGEST_SAVED ? saved : '';
      tab.save({ text: text === tab.state.ownText ? text : kept, isRedacted });
    }
  }, [tab, text, saved, isRedacted]);
  const files = React.useMemo(() => shortNames(dataset?.files ?? []), [dataset?.files]);

  function changeForm(changed: PlotForm): void {
    setForm(changed);
    tab.save({ form: changed });
  }

  if (!dataset) {
    return failure ? <Retry failure={failure} onRetry={reload} /> : <Loading>Opening the dataset…</Loading>;
  }
  const shownTree = tree ?? dataset.columns.map.tree;
  return (
    <div className="hepdeck-SplitView">
      <section aria-label={showsSamples ? 'Samples' : 'Columns'} className="hepdeck-Stretch">
        {form.kind === 'stack' && (
          <div className="hepdeck-PaneSwitch">
            {['Samples', 'Columns'].map((name, index) => (
              <button key={name} aria-pressed={showsSamples === !index} onClick={() => setPrefersSamples(!index)}>
                {name}
              </button>
            ))}
          </div>
        )}
        {showsSamples ? (
          <SamplesEditor form={props.samples} onChange={props.onSamples} />
        ) : (
          <>
            <div className="hepdeck-Row">
              <SelectField
                title="Tree"
                value={shownTree}
                options={optionsFromNames(dataset.columns.trees)}
                onChange={(name) => {
                  cancelPlot(dataClient, tab.state);
                  setTree(name);
                  tab.save({ tree: name, plot: null });
                }}
              />
              <SelectField
                title="Columns of"
                wide
                value={String(file)}
                options={files}
                onChange={(index) => {
                  setTree(shownTree);
                  setFile(Number(index));
                }}
              />
            </div>
            <div role="status" className="hepdeck-Outcome">
              {summary(dataset)}
            </div>
            {dataset.remarks.map((remark) => (
              <Warning key={remark}>{remark}</Warning>
            ))}
            {failure ? (
              <Retry failure={failure} onRetry={reload} />
            ) : value ? (
              <ColumnList
                columns={value.columns}
                chosen={form.expression}
                onChoose={(column) => changeForm(withColumn(form, column))}
              />
            ) : (
              <Loading>Reading the file’s layout…</Loading>
            )}
          </>
        )}
      </section>
      <PlotSection
        key={shownTree}
        dataClient={dataClient}
        cluster={props.cluster}
        text={text}
        tree={shownTree}
        form={form}
        restored={tab.state.plot ?? null}
        samples={props.samples}
        onForm={changeForm}
        onSubmitted={(plot) => tab.save({ plot })}
        onEnded={reload}
        onCopy={props.onCopy}
      />
    </div>
  );
}

/** Cancel a plot that nobody will see. Errors are ignored: the plot may have ended, or the server forgotten it. */
export function cancelPlot(dataClient: DataClient, { plot }: DatasetState): void {
  if (plot) {
    dataClient.cancel(plot.id).catch(() => undefined);
  }
}

function summary({ files, repeats, files_cached: cached, bytes_cached: bytes }: Dataset): string {
  const parts = [
    counted(files.length, 'file'),
    repeats && `${counted(repeats, 'repeat')} left out`,
    cached === 0 && 'nothing cached',
    cached && `${formatBytes(bytes ?? 0)} cached from ${counted(cached, 'file')}`,
  ];
  return parts.filter(Boolean).join(' · ');
}

/** Return menu options for the files, labelled without the directory that they all share. */
function shortNames(files: string[]): { value: string; label: string }[] {
  let shared = files[0]?.replace(/[^/]*$/, '') ?? '';
  for (const file of files) {
    while (!file.startsWith(shared)) {
      shared = shared.replace(/[^/]*\/$/, '');
    }
  }
  return files.map((file, index) => ({ value: String(index), label: file.slice(shared.length) }));
}
