import * as React from 'react';

import type { ClusterStatus } from '../api/shapes';
import { useAction } from '../components/action';
import { useFetched } from '../components/fetched';
import { Empty, Failure, Loading, Warning } from '../components/notices';
import { counted, formatBytes } from '../format';
import { Columns } from './columns';
import { confirmEviction, confirmPin } from './confirm';
import { Act, Choice, named, Retry, Search } from './controls';
import { Progress, useErrand } from './errand';
import { Files } from './files';
import type { CacheSource, Errand, EvictChoice, FileQuery, Requests } from './requests';
import { picked, within, type Selection } from './selection';
import { useLast, useSettled } from './steady';
import { Location, Usage } from './usage';
import { WarmForm } from './warm';

interface Reading {
  readonly requests: Requests;
  readonly source: CacheSource;
  /** Names one reading of the cache. Everything is fetched again when it changes. */
  readonly listing: string;
}

/** One cache: how full it is, what it holds, and what can be done to it. */
export function Contents(props: {
  requests: Requests;
  source: CacheSource;
  /** One that reads through this cache. */
  cluster: ClusterStatus | undefined;
  listing: string;
  onChanged: () => void;
  warming: string | null;
  onWarming: (id: string) => void;
}): React.ReactElement {
  const { requests, source, listing, onChanged: refresh } = props;
  const reading = React.useMemo(() => ({ requests, source, listing }), [requests, source, listing]);
  const [typed, setTyped] = React.useState('');
  const search = useSettled(typed.trim(), 200);
  const [listed, setListed] = React.useState<string | null>(null);
  const [selected, setSelected] = React.useState<Selection | null>(null);
  const selection = within(selected, typed.trim());
  const chosen = selection.chosen?.url;
  const [warmForm, setWarmForm] = React.useState(false);
  const [begun, setBegun] = React.useState<Errand | string | null>(props.warming);
  const [outcome, setOutcome] = React.useState('');
  const warming = useErrand(requests, begun, refresh);
  const action = useAction();
  const rows = picked(selection);
  const urls = [...new Set(rows.map(({ url }) => url))];

  const usage = useFetched(React.useCallback(() => reading.requests.usage(reading.source), [reading]));
  const tiers = useLast(usage.value);
  const fetchPage = React.useCallback(
    (query: FileQuery) => requests.files({ ...source, ...query, listing }),
    [requests, source, listing],
  );

  function change(work: () => Promise<string[] | null>): void {
    setOutcome('');
    action.run(async () => {
      const said = await work();
      if (said) {
        setOutcome(said.join(' '));
        setSelected((before) => before && { ...before, ticked: [] });
        refresh();
      }
    });
  }

  async function pin(pinned: boolean): Promise<string[] | null> {
    if (!(await confirmPin(urls, pinned))) {
      return null;
    }
    const { remarks } = await requests.pin({ ...source, urls, pinned });
    return [`${pinned ? 'Pinned' : 'Unpinned'} ${counted(urls.length, 'file')}.`, ...remarks];
  }

  async function evict(which: EvictChoice): Promise<string[] | null> {
    const preview = await requests.evict({ ...source, ...which });
    if (!preview.files) {
      return ['There is nothing to evict.', ...preview.remarks];
    }
    if (!(await confirmEviction(preview, source))) {
      return null;
    }
    const { files, bytes, remarks } = await requests.evict({ ...source, ...which, confirm: preview.digest });
    setSelected(null);
    return [`Evicted ${counted(files, 'file')}, which freed ${formatBytes(bytes)}.`, ...remarks];
  }

  const isListed = listed === typed.trim();
  const off = !rows.length || !isListed || action.busy;
  const hint = urls.length ? undefined : 'Choose or tick files first';
  return (
    <>
      <section aria-label="Usage">
        <h3>Usage</h3>
        {usage.failure ? (
          <Retry failure={usage.failure} onRetry={refresh} />
        ) : tiers ? (
          <Usage tiers={tiers.tiers} />
        ) : (
          <Loading>Asking the cache…</Loading>
        )}
        {tiers?.remarks.map((remark) => (
          <Warning key={remark}>{remark}</Warning>
        ))}
      </section>
      <section aria-label="Cached files" className="hepdeck-Filling">
        <h3>Files</h3>
        <div className="hepdeck-Line">
          <Search
            title="Search files"
            value={typed}
            onChange={(text) => {
              setTyped(text);
              setSelected(null);
            }}
          />
          {!source.reuse && (
            <>
              <Act off={warming.errand?.state === 'running'} onClick={() => setWarmForm(true)}>
                Warm…
              </Act>
              <Act off={off} title={hint} onClick={() => change(() => pin(true))}>
                Pin…
              </Act>
              <Act off={off} title={hint} onClick={() => change(() => pin(false))}>
                Unpin…
              </Act>
            </>
          )}
          <Act off={off} title={hint} onClick={() => change(() => evict({ copies: [...rows] }))}>
            Evict…
          </Act>
          <Act off={!isListed || action.busy} onClick={() => change(() => evict({ search: typed.trim() }))}>
            {typed.trim() ? 'Evict matches…' : 'Evict all…'}
          </Act>
        </div>
        {warmForm && (
          <WarmForm
            requests={requests}
            cluster={props.cluster?.name}
            urls={urls}
            onClose={() => setWarmForm(false)}
            onBegun={(errand) => {
              setBegun(errand);
              setWarmForm(false);
              props.onWarming(errand.id);
            }}
          />
        )}
        <Progress
          requests={requests}
          followed={warming}
          cancelled="The warming was cancelled. What it had fetched stays cached."
        />
        {action.failure && <Failure>{action.failure}</Failure>}
        <div className="hepdeck-Outcome" role="status">
          {action.busy ? 'Working…' : outcome}
        </div>
        <Files
          fetchPage={fetchPage}
          search={search}
          selection={selection}
          onSelect={setSelected}
          onListed={setListed}
        />
      </section>
      {!source.reuse && (
        <section aria-label="Column map" className={chosen ? 'hepdeck-Filling' : undefined}>
          <h3>Column map {chosen && <Location url={chosen} />}</h3>
          {chosen ? (
            <ColumnMap key={chosen} reading={reading} url={chosen} />
          ) : (
            <Empty>Choose a file to see which of its columns and entries are cached.</Empty>
          )}
        </section>
      )}
    </>
  );
}

function ColumnMap({ reading, url }: { reading: Reading; url: string }): React.ReactElement {
  const [tree, setTree] = React.useState<string | null>(null);
  const { value, failure, reload } = useFetched(
    React.useCallback(() => reading.requests.columns({ ...reading.source, url, tree }), [reading, url, tree]),
  );
  const columns = useLast(value);
  if (failure) {
    return <Retry failure={`The map needs the file’s layout, from its origin. ${failure}`} onRetry={reload} />;
  }
  if (!columns) {
    return <Loading>Reading the file’s layout…</Loading>;
  }
  return (
    <Columns columns={columns} cachedFirst>
      {columns.trees.length > 1 && (
        <Choice title="Tree" value={tree ?? columns.map.tree} options={named(columns.trees)} onChange={setTree} />
      )}
    </Columns>
  );
}
