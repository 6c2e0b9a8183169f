import * as React from 'react';

import { counted, formatBytes, formatCount, formatShare } from '../format';
import { SearchBox } from './fields';
import { Grid, nextOrder, type ColumnHeader, type SortOrder } from './grid';
import { Empty } from './notices';

interface CachedColumn {
  readonly name: string;
  readonly type: string;
  readonly bytes: number;
  readonly share: number;
  /** The half-open ranges of entries that are cached. */
  readonly entries: readonly (readonly [number, number])[];
}

/** The fields that the lab's and the facility's APIs both give about a file's columns. */
export interface ColumnData {
  readonly trees: readonly string[];
  readonly map: { readonly tree: string; readonly entries: number; readonly columns: readonly CachedColumn[] };
  /** Why it is unknown what is cached, if it is. */
  readonly unknown?: string | null;
}

type Sort = 'name' | 'bytes' | 'share';

const COMPARISONS: Record<Sort, (one: CachedColumn, other: CachedColumn) => number> = {
  name: (one, other) => one.name.localeCompare(other.name, 'en', { numeric: true }),
  bytes: (one, other) => one.bytes - other.bytes,
  share: (one, other) => shareOf(one) - shareOf(other),
};

/** One file's columns: their types and sizes, and which of their entries are cached. */
export function ColumnList(props: {
  columns: ColumnData;
  /** Whether to sort by cached share at first, instead of keeping the file's order. */
  cachedFirst?: boolean;
  chosen?: string;
  onChoose?: (column: string) => void;
  /** Controls to show beside the search box. */
  children?: React.ReactNode;
}): React.ReactElement {
  const { map, unknown } = props.columns;
  const [search, setSearch] = React.useState('');
  const [order, setOrder] = React.useState<SortOrder<Sort> | null>(
    props.cachedFirst ? { sort: 'share', descending: true } : null,
  );
  const shown = React.useMemo(() => {
    const found = map.columns.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
    return order ? found.sort((a, b) => (order.descending ? -1 : 1) * COMPARISONS[order.sort](a, b)) : found;
  }, [map, search, order]);
  const scale = (
    <>
      <span>Entry 0</span>
      <span>{formatCount(map.entries)}</span>
    </>
  );
  const headers: ColumnHeader<Sort>[] = [
    { key: 'name', title: 'Column', sort: 'name' },
    { key: 'type', title: 'Type' },
    { key: 'bytes', title: 'Size', sort: 'bytes' },
    { key: 'share', title: 'Cached', sort: 'share' },
    { key: 'entries', title: scale },
  ];
  return (
    <div className="hepdeck-ColumnList">
      <div className="hepdeck-Row">
        <SearchBox title="Search columns" value={search} onChange={setSearch} />
        {props.children}
      </div>
      {shown.length ? (
        <Grid
          key={search}
          label="Columns"
          headers={unknown ? headers.slice(0, 3) : headers}
          order={order}
          count={shown.length}
          onSort={(sort) => setOrder(nextOrder(order, sort, sort === 'name'))}
          row={(index) => {
            const column = shown[index];
            return column
              ? {
                  cells: cells(column, map.entries),
                  chosen: column.name === props.chosen,
                  onChoose: () => props.onChoose?.(column.name),
                }
              : null;
          }}
        />
      ) : (
        <Empty>{map.columns.length ? 'No column matches.' : 'This tree has no columns.'}</Empty>
      )}
      <footer role="status">
        {shown.length < map.columns.length && `${formatCount(shown.length)} of `}
        {counted(map.columns.length, 'column')} · {formatCount(map.entries)} {map.entries === 1 ? 'entry' : 'entries'}
        {unknown && ` · What is cached is unknown. ${unknown}`}
      </footer>
    </div>
  );
}

/** Return the cached share. A column stored inside the tree's own record has no bytes, so its cached entries decide. */
function shareOf(column: CachedColumn): number {
  return column.bytes ? column.share : Number(column.entries.length > 0);
}

function cells(column: CachedColumn, entries: number): React.ReactNode[] {
  const spans = column.entries.slice(0, 5).map(([start, stop]) => `${formatCount(start)} to ${formatCount(stop)}`);
  const more = column.entries.length > spans.length ? ', and more' : '';
  const label = spans.length ? `Cached from entry ${spans.join(', ')}${more}` : 'No entry is cached';
  return [
    <span title={column.name}>{column.name}</span>,
    <span title={column.type}>{column.type}</span>,
    formatBytes(column.bytes),
    formatShare(shareOf(column)),
    <svg className="hepdeck-Ranges" role="img" viewBox="0 0 1000 1" preserveAspectRatio="none">
      <title>{label}</title>
      <path
        d={column.entries
          .map(([a, b]) => `M${(1000 * a) / entries} 0H${(1000 * b) / entries}V1H${(1000 * a) / entries}z`)
          .join('')}
      />
    </svg>,
  ];
}
