import * as React from 'react';

import { ColumnMap } from '../../shared/components/column-map';
import { optionsFromLabels, optionsFromNames, SearchBox, SelectField } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { counted, formatBytes, formatCount } from '../../shared/format';
import { useFetched } from '../../shared/hooks/fetched';
import { canDo } from '../abilities';
import { api, fetchOverview, unwrap, type Shapes } from '../api/client';
import { JobButton } from '../components/job-dialog';
import { Card, Note, Page, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';
import { cacheName, VERBS } from '../labels';
import { remember } from '../route';

type File = Shapes['IndexedFile'];

const SORTS = { last_use: 'Last use', bytes_cached: 'Bytes cached', hits: 'Hits', size: 'File size', url: 'URL' };
const ONLY = { '': 'All files', pinned: 'Pinned', orphan: 'Left over' };

export function ContentsPage({ first }: { first: URLSearchParams }): React.ReactElement {
  const caches = useFetched(fetchOverview).value?.caches ?? [];
  const names = caches.map(({ name }) => name);
  const [cache, setCache] = React.useState(first.get('cache') ?? '');
  const [sort, setSort] = React.useState(keyIn(SORTS, first.get('sort')) ?? 'last_use');
  const [only, setOnly] = React.useState(keyIn(ONLY, first.get('only')) ?? '');
  const [ticks, setTicks] = React.useState<{ from: object; files: File[] } | null>(null);
  const [chosen, setChosen] = React.useState<File | null>(null);
  const paging = usePaging(25, first.get('search') ?? '');
  React.useEffect(() =>
    remember('contents', { cache, search: paging.query.search, only, sort: sort === 'last_use' ? null : sort }),
  );
  const query = React.useMemo(
    () => ({ ...paging.query, sort, descending: sort !== 'url', cache: cache || undefined, only: only || undefined }),
    [paging.query, sort, cache, only],
  );
  const list = usePolled(
    React.useCallback(
      async () => ({ query, ...(await unwrap(api.GET('/api/files', { params: { query } }))) }),
      [query],
    ),
  );
  // Ticks belong to one page of one list, and the buttons are disabled until the requested list has arrived.
  const isCurrent = list.value?.query === query && query.search === paging.typed.trim();
  const ticked = ticks?.from === list.value?.query ? (ticks?.files ?? []) : [];
  const isTicked = (file: File) => ticked.some(({ id }) => id === file.id);
  const tick = (file: File, from: object) =>
    setTicks({ from, files: isTicked(file) ? ticked.filter(({ id }) => id !== file.id) : [...ticked, file] });
  // The list is fetched again every few seconds. A ticked row that drops out of it stays visible.
  const withTicked = (files: File[]) => [...files, ...ticked.filter(({ id }) => !files.some((each) => each.id === id))];
  const tiers = caches
    .flatMap((each) => each.tiers)
    .filter((tier) => (ticked.length ? ticked.some((file) => file.tier === tier.id) : !cache || tier.cache === cache));
  const where = cache ? { cache } : {};
  const urls = ticked.length ? { urls: [...new Set(ticked.map(({ url }) => url))] } : {};
  const what = ticked.length ? `${formatCount(ticked.length)} ticked` : paging.typed.trim() ? 'matches' : 'all';
  return (
    <Page
      title="Contents"
      actions={
        <>
          {canDo(tiers, 'warm') && (
            <JobButton label="Warm…" disabled={!isCurrent} request={{ kind: 'warm', ...where, ...urls }} />
          )}
          {(['pin', 'unpin', 'verify', 'evict'] as const)
            .filter((kind) => canDo(tiers, kind))
            .map((kind) => (
              <JobButton
                key={kind}
                label={`${VERBS[kind]} ${what}…`}
                // A job has no "Show" filter, and must not affect files that the list hides.
                disabled={!isCurrent || (only !== '' && !ticked.length)}
                {...(ticked.length
                  ? {
                      request: { kind },
                      ticked: ticked.filter((file) =>
                        canDo(
                          tiers.filter(({ id }) => id === file.tier),
                          kind,
                        ),
                      ),
                    }
                  : { request: { kind, ...where, search: query.search || '*' } })}
              />
            ))}
        </>
      }
    >
      <div className="hepdeck-Row">
        <SearchBox
          title="Search files: a part of the URL, or all of it with * and ?"
          value={paging.typed}
          onChange={paging.onType}
        />
        <SelectField
          title="Cache"
          value={cache}
          options={[{ value: '', label: 'All caches' }, ...optionsFromNames(names)]}
          onChange={setCache}
        />
        <SelectField
          title="Show"
          value={only}
          options={optionsFromLabels(ONLY)}
          onChange={(value) => setOnly(value as typeof only)}
        />
        <SelectField
          title="Sort by"
          value={sort}
          options={optionsFromLabels(SORTS)}
          onChange={(value) => setSort(value as typeof sort)}
        />
      </div>
      {chosen && <ColumnMapCard key={chosen.id} file={chosen} />}
      <Loaded from={list} what="the files">
        {({ query: from, files, total, more }) =>
          total || ticked.length ? (
            <>
              <Table
                label="Cached files"
                items={withTicked(files)}
                keyOf={({ id }) => id}
                columns={[
                  {
                    title: 'File',
                    cell: (file) => (
                      <div className="hepdeck-CheckboxCell">
                        <input
                          type="checkbox"
                          aria-label={`Tick ${file.url} in ${cacheName(file)}`}
                          checked={isTicked(file)}
                          onChange={() => tick(file, from)}
                        />
                        <div>
                          <button className="hepdeck-Link" title="Show its columns" onClick={() => setChosen(file)}>
                            {file.url}
                          </button>
                          <Note>{remarksOn(file)}</Note>
                        </div>
                      </div>
                    ),
                  },
                  {
                    title: 'Cache',
                    kind: 'brief',
                    cell: (file) => (
                      <>
                        {cacheName(file)}
                        <Note>{file.kind}</Note>
                      </>
                    ),
                  },
                  { title: 'Cached', kind: 'figure', cell: ({ bytes_cached }) => formatBytes(bytes_cached) },
                  { title: 'File size', kind: 'figure', cell: ({ size }) => (size === null ? '–' : formatBytes(size)) },
                  { title: 'Hits', kind: 'figure', cell: ({ hits }) => (hits === null ? '–' : formatCount(hits)) },
                  { title: 'Last used', kind: 'figure', cell: ({ last_use }) => <Timestamp time={last_use} /> },
                ]}
              />
              <div className="hepdeck-Row">
                <span role="status">{`${more ? 'More than ' : ''}${counted(total, 'file')}`}</span>
                <TablePager noun="files" paging={paging} total={total} />
              </div>
            </>
          ) : (
            <Empty>No cached file matches.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function keyIn<K extends string>(labels: Record<K, string>, text: string | null): K | undefined {
  return (Object.keys(labels) as K[]).find((key) => key === text);
}

function remarksOn({ pinned, pinned_by, orphan, users, made_by, used_by }: File): string {
  const pin = pinned_by.length ? `Pinned by ${pinned_by.join(', ')}` : 'Pinned';
  const makers = made_by.length && `Made by ${made_by.join(', ')}`;
  const takers = makers ? used_by : users;
  return [pinned && pin, orphan && 'Left over', makers, takers.length && `Used by ${takers.join(', ')}`]
    .filter(Boolean)
    .join(' · ');
}

function ColumnMapCard({ file }: { file: File }): React.ReactElement {
  const [tree, setTree] = React.useState<string>();
  const mapped = useFetched(
    React.useCallback(
      () => unwrap(api.GET('/api/files/columns', { params: { query: { file: file.id, tree } } })),
      [file, tree],
    ),
  );
  return (
    <Card title="Column map" aside={<Note>{file.url}</Note>}>
      <Loaded from={mapped} what="the file’s layout">
        {(columns) => <ColumnMap columns={columns as Shapes['MappedFile-Output']} tree={tree} onTree={setTree} />}
      </Loaded>
    </Card>
  );
}
