import * as React from 'react';

import type { Client } from '../api/client';
import type { Live } from '../api/live';
import type { ClusterStatus } from '../api/shapes';
import { Columns } from '../caches/columns';
import { Act, Choice, FileText, named, Retry, submitting } from '../caches/controls';
import type { Dataset, Requests } from '../caches/requests';
import { useLast } from '../caches/steady';
import type { Memory } from '../caches/tab';
import { useFetched } from '../components/fetched';
import { Empty, Loading, Warning } from '../components/notices';
import { counted, formatBytes } from '../format';
import { EMPTY_FORM, Plot, type Asked, type Form } from './plot';
import { RegisteredDatasets } from './registered';

export type DatasetState = {
  text?: string;
  /** Whether `text` has lost queries or passwords. */
  isRedacted?: boolean;
  tree?: string | null;
  cluster?: string;
  form?: Form;
  plot?: Asked | null;
};

// The workspace is saved whole at every change of layout.
const LONGEST_SAVED = 200_000;

export interface Surroundings {
  readonly client: Client;
  readonly requests: Requests;
  readonly live: Live;
  /** The cluster to begin with. */
  readonly focused: string | null;
  readonly onCopy: (code: string) => Promise<void>;
}

export function DatasetView(props: Surroundings & { memory: Memory<DatasetState> }): React.ReactElement {
  const { live, memory } = props;
  const clusters = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const running = clusters.value?.filter(({ state }) => state === 'running') ?? [];
  const [preferred, setPreferred] = React.useState(memory.state.cluster ?? props.focused);
  const cluster = running.find(({ name }) => name === preferred) ?? running[0];
  const [typed, setTyped] = React.useState(memory.state.text ?? '');
  // Without its query a URL may be another file, so such a list waits for the user.
  const [opened, setOpened] = React.useState({ text: memory.state.isRedacted ? '' : typed, times: 0 });

  function open(text = typed, tree: string | null = null): void {
    abandonPlot(props.requests, memory.state);
    memory.save({ text: '', tree, plot: null });
    setTyped(text);
    setOpened({ text, times: opened.times + 1 });
  }

  return (
    <>
      <form className="hepdeck-Line hepdeck-Source" aria-label="Dataset" onSubmit={submitting(() => open())}>
        <FileText value={typed} onChange={setTyped} />
        <div>
          <Choice
            title="Cluster"
            value={cluster?.name ?? ''}
            options={cluster ? named(running.map(({ name }) => name)) : [{ value: '', label: 'None is running' }]}
            onChange={(name) => {
              setPreferred(name);
              memory.save({ cluster: name });
            }}
          />
          <Act submits title="Shift+Enter in the list does the same">
            Open
          </Act>
        </div>
      </form>
      <RegisteredDatasets client={props.client} open={!opened.text} onPick={open} />
      {clusters.failure && <Warning>{clusters.failure}</Warning>}
      {!opened.text ? (
        <Empty>Paste files and press Open, or open a .root file from the file browser.</Empty>
      ) : (clusters.value ?? clusters.failure) ? (
        <Opened key={opened.times} {...props} text={opened.text} cluster={cluster} />
      ) : (
        <Loading>Opening the dataset…</Loading>
      )}
    </>
  );
}

function Opened(
  props: Surroundings & {
    memory: Memory<DatasetState>;
    text: string;
    cluster: ClusterStatus | undefined;
  },
): React.ReactElement {
  const { requests, memory, text } = props;
  const cluster = props.cluster?.name;
  const [file, setFile] = React.useState(0);
  const [tree, setTree] = React.useState(memory.state.tree ?? null);
  const [form, setForm] = React.useState(memory.state.form ?? EMPTY_FORM);
  const { value, failure, reload } = useFetched(
    React.useCallback(() => requests.dataset({ text, cluster, file, tree }), [requests, text, cluster, file, tree]),
  );
  const dataset = useLast(value);
  const { text: saved, is_redacted: isRedacted } = dataset ?? {};
  React.useEffect(() => {
    if (saved !== undefined) {
      memory.save({ text: saved.length <= LONGEST_SAVED ? saved : '', isRedacted });
    }
  }, [memory, saved, isRedacted]);
  const files = React.useMemo(() => shortNames(dataset?.files ?? []), [dataset?.files]);

  if (!dataset) {
    return failure ? <Retry failure={failure} onRetry={reload} /> : <Loading>Opening the dataset…</Loading>;
  }
  const shownTree = tree ?? dataset.columns.map.tree;
  return (
    <div className="hepdeck-Halves">
      <section aria-label="Columns" className="hepdeck-Filling">
        <div className="hepdeck-Line">
          <Choice
            title="Tree"
            value={shownTree}
            options={named(dataset.columns.trees)}
            onChange={(name) => {
              abandonPlot(requests, memory.state);
              setTree(name);
              memory.save({ tree: name, plot: null });
            }}
          />
          <Choice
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
        {failure ? (
          <Retry failure={failure} onRetry={reload} />
        ) : value ? (
          <Columns
            columns={value.columns}
            chosen={form.expression}
            onChoose={(column) => setForm({ ...form, column, expression: column, bins: '', low: '', high: '' })}
          />
        ) : (
          <Loading>Reading the file’s layout…</Loading>
        )}
      </section>
      <Plot
        key={shownTree}
        requests={requests}
        cluster={props.cluster}
        text={text}
        tree={shownTree}
        form={form}
        restored={memory.state.plot ?? null}
        onForm={setForm}
        onAsked={(plot, plotted) => memory.save({ plot, form: plotted })}
        onEnded={reload}
        onCopy={props.onCopy}
      />
    </div>
  );
}

/** Cancels a plot that nobody will see. One that has ended, or that the server has forgotten, needs nothing. */
export function abandonPlot(requests: Requests, { plot }: DatasetState): void {
  if (plot) {
    requests.cancel(plot.id).catch(() => undefined);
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

/** Without the directory that all the files share. */
function shortNames(files: string[]): { value: string; label: string }[] {
  let shared = files[0]?.replace(/[^/]*$/, '') ?? '';
  for (const file of files) {
    while (!file.startsWith(shared)) {
      shared = shared.replace(/[^/]*\/$/, '');
    }
  }
  return files.map((file, index) => ({ value: String(index), label: file.slice(shared.length) }));
}
