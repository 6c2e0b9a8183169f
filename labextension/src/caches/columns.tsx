import * as React from 'react';

import { Empty } from '../components/notices';
import { counted, formatBytes, formatCount, formatShare } from '../format';
import { Search } from './controls';
import { Grid, nextOrder, type Heading, type Order } from './grid';
import type { CachedColumn, FileColumns } from './requests';

type Sort = 'name' | 'bytes' | 'share';

const COMPARISONS: Record<Sort, (one: CachedColumn, other: CachedColumn) => number> = {
  name: (one, other) => one.name.localeCompare(other.name, 'en', { numeric: true }),
  bytes: (one, other) => one.bytes - other.bytes,
  share: (one, other) => shareOf(one) - shareOf(other),
};

/** One file's columns: their types and sizes, and which of their entries are cached. */
export function Columns(props: {
  columns: FileColumns;
  /** Whether to begin with what is cached, and not in the file's own order. */
  cachedFirst?: boolean;
  chosen?: string;
  onChoose?: (column: string) => void;
  /** Stands beside the search. */
  children?: React.ReactNode;
}): React.ReactElement {
  const { map, unknown } = props.columns;
  const [search, setSearch] = React.useState('');
  const [order, setOrder] = React.useState<Order<Sort> | null>(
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
  const headings: Heading<Sort>[] = [
    { key: 'name', title: 'Column', sort: 'name' },
    { key: 'type', title: 'Type' },
    { key: 'bytes', title: 'Size', sort: 'bytes' },
    { key: 'share', title: 'Cached', sort: 'share' },
    { key: 'entries', title: scale },
  ];
  return (
    <div className="hepdeck-Columns">
      <div className="hepdeck-Line">
        <Search title="Search columns" value={search} onChange={setSearch} />
        {props.children}
      </div>
      {shown.length ? (
        <Grid
          key={search}
          label="Columns"
          headings={unknown ? headings.slice(0, 3) : headings}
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

/** A column that lies within the tree's own record has no bytes to count, so its entries tell. */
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
