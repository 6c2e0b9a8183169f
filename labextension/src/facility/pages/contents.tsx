import * as React from 'react';

import { Columns } from '../../caches/columns';
import { Choice, named, Search } from '../../caches/controls';
import { useFetched } from '../../components/fetched';
import { Empty } from '../../components/notices';
import { counted, formatBytes, formatCount } from '../../format';
import { answer, api, fetchOverview, type Shapes } from '../api/client';
import { Aside, Card, Moment, Page } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Pages, Table, usePaging } from '../frame/table';
import { placeOf } from './datasets';
import { JobButton, VERBS } from './job-dialog';

type File = Shapes['IndexedFile'];

const SORTS = { last_use: 'Last use', bytes_cached: 'Bytes cached', hits: 'Hits', size: 'File size', url: 'URL' };
const ONLY = { '': 'All files', pinned: 'Pinned', orphan: 'Left over' };

function options(labels: Record<string, string>): { value: string; label: string }[] {
  return Object.entries(labels).map(([value, label]) => ({ value, label }));
}

export function ContentsPage({ first }: { first: string | null }): React.ReactElement {
  const names = useFetched(fetchOverview).value?.caches.map(({ name }) => name) ?? [];
  const [cache, setCache] = React.useState(first ?? '');
  const [sort, setSort] = React.useState<keyof typeof SORTS>('last_use');
  const [only, setOnly] = React.useState<keyof typeof ONLY>('');
  const [ticks, setTicks] = React.useState<{ from: object; files: File[] } | null>(null);
  const [chosen, setChosen] = React.useState<File | null>(null);
  const paging = usePaging(25);
  const query = React.useMemo(
    () => ({ ...paging.query, sort, descending: sort !== 'url', cache: cache || undefined, only: only || undefined }),
    [paging.query, sort, cache, only],
  );
  const list = usePolled(
    React.useCallback(
      async () => ({ query, ...(await answer(api.GET('/api/files', { params: { query } }))) }),
      [query],
    ),
  );
  // Ticks belong to one page of one list, and the buttons wait for the list that was asked for.
  const isCurrent = list.value?.query === query && query.search === paging.typed.trim();
  const ticked = ticks?.from === list.value?.query ? (ticks?.files ?? []) : [];
  const isTicked = (file: File) => ticked.some(({ id }) => id === file.id);
  const tick = (file: File, from: object) =>
    setTicks({ from, files: isTicked(file) ? ticked.filter(({ id }) => id !== file.id) : [...ticked, file] });
  // The list is read again every few seconds, and a ticked row that has left it stays in sight.
  const withTicked = (files: File[]) => [...files, ...ticked.filter(({ id }) => !files.some((each) => each.id === id))];
  const where = cache ? { cache } : {};
  const urls = ticked.length ? { urls: [...new Set(ticked.map(({ url }) => url))] } : {};
  const what = ticked.length ? `${formatCount(ticked.length)} ticked` : paging.typed.trim() ? 'matches' : 'all';
  return (
    <Page
      title="Contents"
      actions={
        <>
          <JobButton label="Warm…" off={!isCurrent} request={{ kind: 'warm', ...where, ...urls }} />
          {(['pin', 'unpin', 'verify', 'evict'] as const).map((kind) => (
            <JobButton
              key={kind}
              label={`${VERBS[kind]} ${what}…`}
              // A job cannot be narrowed as the list is, and must not reach beyond what is shown.
              off={!isCurrent || (only !== '' && !ticked.length)}
              {...(ticked.length
                ? { request: { kind }, ticked }
                : { request: { kind, ...where, search: query.search || '*' } })}
            />
          ))}
        </>
      }
    >
      <div className="hepdeck-Line">
        <Search
          title="Search files: a part of the URL, or all of it with * and ?"
          value={paging.typed}
          onChange={paging.onType}
        />
        <Choice
          title="Cache"
          value={cache}
          options={[{ value: '', label: 'All caches' }, ...named(names)]}
          onChange={setCache}
        />
        <Choice title="Show" value={only} options={options(ONLY)} onChange={(value) => setOnly(value as typeof only)} />
        <Choice
          title="Sort by"
          value={sort}
          options={options(SORTS)}
          onChange={(value) => setSort(value as typeof sort)}
        />
      </div>
      {chosen && <ColumnMap key={chosen.id} file={chosen} />}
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
                      <div className="hepdeck-Ticked">
                        <input
                          type="checkbox"
                          aria-label={`Tick ${file.url} in ${placeOf(file)}`}
                          checked={isTicked(file)}
                          onChange={() => tick(file, from)}
                        />
                        <div>
                          <button className="hepdeck-Link" title="Show its columns" onClick={() => setChosen(file)}>
                            {file.url}
                          </button>
                          <Aside>{remarksOn(file)}</Aside>
                        </div>
                      </div>
                    ),
                  },
                  {
                    title: 'Cache',
                    kind: 'brief',
                    cell: (file) => (
                      <>
                        {placeOf(file)}
                        <Aside>{file.kind}</Aside>
                      </>
                    ),
                  },
                  { title: 'Cached', kind: 'figure', cell: ({ bytes_cached }) => formatBytes(bytes_cached) },
                  { title: 'File size', kind: 'figure', cell: ({ size }) => (size === null ? '–' : formatBytes(size)) },
                  { title: 'Hits', kind: 'figure', cell: ({ hits }) => (hits === null ? '–' : formatCount(hits)) },
                  { title: 'Last used', kind: 'figure', cell: ({ last_use }) => <Moment time={last_use} /> },
                ]}
              />
              <div className="hepdeck-Line">
                <span role="status">{`${more ? 'More than ' : ''}${counted(total, 'file')}`}</span>
                <Pages noun="files" paging={paging} total={total} />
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

function remarksOn({ pinned, pinned_by, orphan, users }: File): string {
  const pin = pinned_by.length ? `Pinned by ${pinned_by.join(', ')}` : 'Pinned';
  return [pinned && pin, orphan && 'Left over', users.length && `Used by ${users.join(', ')}`]
    .filter(Boolean)
    .join(' · ');
}

function ColumnMap({ file }: { file: File }): React.ReactElement {
  const [tree, setTree] = React.useState<string>();
  const mapped = useFetched(
    React.useCallback(
      () => answer(api.GET('/api/files/columns', { params: { query: { file: file.id, tree } } })),
      [file, tree],
    ),
  );
  return (
    <Card title="Column map" aside={<Aside>{file.url}</Aside>}>
      <Loaded from={mapped} what="the file’s layout">
        {({ trees, map }) => (
          <Columns columns={{ trees, map: map as Shapes['MappedFile-Output']['map'], unknown: null }} cachedFirst>
            {trees.length > 1 && <Choice title="Tree" value={map.tree} options={named(trees)} onChange={setTree} />}
          </Columns>
        )}
      </Loaded>
    </Card>
  );
}
