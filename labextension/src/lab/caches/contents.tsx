import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { ColumnMap } from '../../shared/components/column-map';
import { SearchBox } from '../../shared/components/fields';
import { Location } from '../../shared/components/location';
import { Empty, Failure, Loading, Retry, Warnings } from '../../shared/components/notices';
import { counted, formatBytes } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import { useDebounced } from '../../shared/hooks/debounced';
import { useFetched } from '../../shared/hooks/fetched';
import { useLastValue } from '../../shared/hooks/last-value';
import type { CacheSource, DataClient, EvictChoice, FileQuery } from '../api/data-client';
import type { BackgroundOperation, ClusterStatus } from '../api/shapes';
import { OperationProgress, useOperation } from '../components/operation';
import { confirmClearing, confirmEviction, confirmPin } from './confirm';
import { CachedFiles } from './files';
import { selectionFor, targetRows, type FileSelection } from './selection';
import { StoredColumns } from './stored-columns';
import { TierUsageList } from './usage';
import { WarmForm } from './warm';

interface CacheListing {
  readonly dataClient: DataClient;
  readonly source: CacheSource;
  /** The ID of one listing of the cache. Everything is fetched again when it changes. */
  readonly listing: string;
}

/** One cache's usage, files and column map, with the buttons that warm, pin and evict. */
export function CacheContents(props: {
  dataClient: DataClient;
  source: CacheSource;
  /** A running cluster that reads through this cache, if there is one. */
  cluster: ClusterStatus | undefined;
  listing: string;
  /** Changes when the user asks for a fresh look, which ends the notices of what was done before. */
  look: string;
  onChanged: () => void;
  warming: string | null;
  onWarming: (id: string | null) => void;
}): React.ReactElement {
  const { dataClient, source, listing, onChanged: refresh } = props;
  const cache = React.useMemo(() => ({ dataClient, source, listing }), [dataClient, source, listing]);
  const [typed, setTyped] = React.useState('');
  const search = useDebounced(typed.trim(), 200);
  const [listed, setListed] = React.useState<string | null>(null);
  const [selected, setSelected] = React.useState<FileSelection | null>(null);
  const selection = selectionFor(selected, typed.trim());
  const chosen = selection.chosen?.url;
  const [warmForm, setWarmForm] = React.useState(false);
  const [started, setStarted] = React.useState<BackgroundOperation | string | null>(props.warming);
  const [outcome, setOutcome] = React.useState('');
  const warming = useOperation(dataClient, started, refresh);
  const action = useAction();
  const verb = source.reuse ? 'Clear' : 'Evict';
  const rows = targetRows(selection);
  const urls = [...new Set(rows.map(({ url }) => url))];

  const usage = useFetched(React.useCallback(() => cache.dataClient.usage(cache.source), [cache]));
  const tiers = useLastValue(usage.value);
  const fetchPage = React.useCallback(
    (query: FileQuery) => dataClient.files({ ...source, ...query, listing }),
    [dataClient, source, listing],
  );

  function dismissNotices(): void {
    setOutcome('');
    action.dismiss();
    if (warming.operation && warming.operation.state !== 'running') {
      setStarted(null);
    }
  }

  const [look, setLook] = React.useState(props.look);
  if (look !== props.look) {
    setLook(props.look);
    dismissNotices();
  }

  const { onWarming, warming: savedId } = props;
  const startedId = typeof started === 'string' ? started : (started?.id ?? null);
  React.useEffect(() => {
    if (startedId !== savedId) {
      onWarming(startedId);
    }
  }, [onWarming, startedId, savedId]);

  function change(work: () => Promise<string[] | null>): void {
    dismissNotices();
    action.run(async () => {
      const messages = await work();
      if (messages) {
        setOutcome(messages.join(' '));
        setSelected((before) => before && { ...before, ticked: [] });
        refresh();
      }
    });
  }

  async function pin(pinned: boolean): Promise<string[] | null> {
    if (!(await confirmPin(urls, pinned))) {
      return null;
    }
    const { remarks } = await dataClient.pin({ ...source, urls, pinned });
    return [`${pinned ? 'Pinned' : 'Unpinned'} ${counted(urls.length, 'file')}.`, ...remarks];
  }

  async function evict(which: EvictChoice): Promise<string[] | null> {
    const preview = await dataClient.evict({ ...source, ...which });
    if (!preview.files) {
      return [`There is nothing to ${verb.toLowerCase()}.`, ...preview.remarks];
    }
    if (!(await (source.reuse ? confirmClearing : confirmEviction)(preview, source))) {
      return null;
    }
    const { files, bytes, remarks } = await dataClient.evict({ ...source, ...which, confirm: preview.digest });
    setSelected(null);
    const done = source.reuse ? 'Cleared what was stored of' : 'Evicted';
    return [`${done} ${counted(files, 'file')}, which freed ${formatBytes(bytes)}.`, ...remarks];
  }

  async function clearColumn(name: string, place: HTMLElement | null): Promise<string[] | null> {
    const request = { cluster: source.cluster, name, search: typed.trim() };
    const preview = await dataClient.clearColumn(request);
    if (preview.files && !(await confirmClearing(preview, source, name))) {
      return null;
    }
    const { files, bytes, remarks } = preview.files
      ? await dataClient.clearColumn({ ...request, confirm: true })
      : preview;
    // The button that has the focus goes with its column.
    place?.focus();
    // A file that had only this column leaves the list.
    if (selection.chosen?.columns.join() === name) {
      setSelected(null);
    }
    return [`Cleared ${name} of ${counted(files, 'file')}, which freed ${formatBytes(bytes)}.`, ...remarks];
  }

  // Without a cache, the list and the buttons would only repeat the failure.
  if (usage.failure && !tiers) {
    return <Retry failure={usage.failure} onRetry={refresh} />;
  }

  const isListed = listed === typed.trim();
  const disabled = !rows.length || !isListed || action.busy;
  const hint = urls.length ? undefined : 'Choose or tick files first';
  return (
    <>
      <section aria-label="Usage">
        <h3>Usage</h3>
        {usage.failure ? (
          <Retry failure={usage.failure} onRetry={refresh} />
        ) : tiers ? (
          <TierUsageList tiers={tiers.tiers} />
        ) : (
          <Loading>Asking the cache…</Loading>
        )}
        <Warnings texts={tiers?.remarks} />
      </section>
      <section aria-label="Cached files" className="hepdeck-Stretch">
        <h3>Files</h3>
        <div className="hepdeck-Row">
          <SearchBox
            title="Search files"
            value={typed}
            onChange={(text) => {
              setTyped(text);
              setSelected(null);
              dismissNotices();
            }}
          />
          {!source.reuse && (
            <>
              <ActionButton
                disabled={warming.operation?.state === 'running'}
                onClick={() => {
                  dismissNotices();
                  setWarmForm(true);
                }}
              >
                Warm…
              </ActionButton>
              <ActionButton disabled={disabled} title={hint} onClick={() => change(() => pin(true))}>
                Pin…
              </ActionButton>
              <ActionButton disabled={disabled} title={hint} onClick={() => change(() => pin(false))}>
                Unpin…
              </ActionButton>
            </>
          )}
          <ActionButton disabled={disabled} title={hint} onClick={() => change(() => evict({ copies: [...rows] }))}>
            {verb}…
          </ActionButton>
          <ActionButton
            disabled={!isListed || action.busy}
            onClick={() => change(() => evict({ search: typed.trim() }))}
          >
            {verb} {typed.trim() ? 'matches…' : 'all…'}
          </ActionButton>
        </div>
        {warmForm && (
          <WarmForm
            dataClient={dataClient}
            cluster={props.cluster?.name}
            urls={urls}
            onClose={() => setWarmForm(false)}
            onStarted={(operation) => {
              setStarted(operation);
              setWarmForm(false);
            }}
          />
        )}
        <OperationProgress
          dataClient={dataClient}
          status={warming}
          cancelled="The warming was cancelled. What it had fetched stays cached."
        />
        {action.failure && <Failure>{action.failure}</Failure>}
        <div className="hepdeck-Outcome" role="status">
          {action.busy ? 'Working…' : outcome}
        </div>
        <CachedFiles
          fetchPage={fetchPage}
          search={search}
          selection={selection}
          onSelect={setSelected}
          onListed={setListed}
        />
      </section>
      {source.reuse ? (
        <StoredColumns
          file={selection.chosen}
          disabled={!isListed || action.busy}
          onClear={(name, place) => change(() => clearColumn(name, place))}
        />
      ) : (
        <section aria-label="Column map" className={chosen ? 'hepdeck-Stretch' : undefined}>
          <h3>Column map {chosen && <Location url={chosen} />}</h3>
          {chosen ? (
            <ChosenFile key={chosen} cache={cache} url={chosen} />
          ) : (
            <Empty>Choose a file to see which of its columns and entries are cached.</Empty>
          )}
        </section>
      )}
    </>
  );
}

function ChosenFile({ cache, url }: { cache: CacheListing; url: string }): React.ReactElement {
  const [tree, setTree] = React.useState<string | null>(null);
  const { value, failure, reload } = useFetched(
    React.useCallback(() => cache.dataClient.columns({ ...cache.source, url, tree }), [cache, url, tree]),
  );
  const columns = useLastValue(value);
  if (failure) {
    return <Retry failure={`The map needs the file’s layout, from its origin. ${failure}`} onRetry={reload} />;
  }
  if (!columns) {
    return <Loading>Reading the file’s layout…</Loading>;
  }
  return <ColumnMap columns={columns} tree={tree} onTree={setTree} />;
}
