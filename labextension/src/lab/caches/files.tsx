import { Time } from '@jupyterlab/coreutils';
import { lockIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Grid, nextOrder, type ColumnHeader, type SortOrder } from '../../shared/components/grid';
import { Location } from '../../shared/components/location';
import { Empty, Loading, Retry } from '../../shared/components/notices';
import { counted, formatBytes, formatCount, formatShare } from '../../shared/format';
import { useDebounced } from '../../shared/hooks/debounced';
import { useFetched } from '../../shared/hooks/fetched';
import { useLastValue } from '../../shared/hooks/last-value';
import type { FileQuery } from '../api/data-client';
import type { CachedFile, FilePage } from '../api/shapes';
import { isSameRow, selectionFor, toggled, type FileSelection } from './selection';

// The browser holds only the rows around the visible ones, however long the list is.
const STRIDE = 100;
const WINDOW = 4 * STRIDE;

type Sort = FileQuery['sort'];

const HEADERS: ColumnHeader<Sort>[] = [
  { key: 'tick', title: <span className="hepdeck-VisuallyHidden">Ticked</span> },
  { key: 'name', title: 'File', sort: 'url' },
  { key: 'place', title: 'Held in' },
  { key: 'cached', title: 'Cached', sort: 'bytes_cached' },
  { key: 'size', title: 'File size', sort: 'size' },
  { key: 'hits', title: 'Hits', sort: 'hits' },
  { key: 'used', title: 'Last used', sort: 'last_use' },
];

/** A cache's files. The server searches, sorts and pages them; they are fetched again when `fetchPage` changes. */
export function CachedFiles(props: {
  fetchPage: (query: FileQuery) => Promise<FilePage>;
  search: string;
  selection: FileSelection;
  onSelect: (selection: FileSelection) => void;
  /** Called with the search that the visible rows belong to, or with null if there are no rows. */
  onListed: (search: string | null) => void;
}): React.ReactElement {
  const { fetchPage, search, onSelect, onListed } = props;
  const [order, setOrder] = React.useState<SortOrder<Sort>>({ sort: 'last_use', descending: true });
  const [firstRow, setFirstRow] = React.useState(0);
  const offset = useDebounced(Math.max(0, (Math.floor(firstRow / STRIDE) - 1) * STRIDE), 50);
  const { value, failure, reload } = useFetched(
    React.useCallback(
      async () => ({ offset, search, ...(await fetchPage({ search, ...order, offset, limit: WINDOW })) }),
      [fetchPage, search, order, offset],
    ),
  );
  const page = useLastValue(value);
  const listed = !failure && page?.total ? page.search : null;
  React.useEffect(() => onListed(listed), [onListed, listed]);
  // The chosen row may have been picked from an earlier listing, with columns that are gone since.
  const current = value?.files.find((file) => isSameRow(file, props.selection.chosen));
  React.useEffect(() => {
    if (current && current.columns.join() !== props.selection.chosen?.columns.join()) {
      onSelect({ ...props.selection, chosen: current });
    }
  }, [current, props.selection, onSelect]);
  if (failure) {
    return <Retry failure={failure} onRetry={reload} />;
  }
  if (!page) {
    return <Loading>Listing the files…</Loading>;
  }
  if (!page.total) {
    return <Empty>{page.search ? 'No cached file matches.' : 'Nothing is cached yet. Run an analysis.'}</Empty>;
  }
  const selection = selectionFor(props.selection, page.search);
  return (
    <>
      <Grid
        key={page.search}
        label="Cached files"
        headers={HEADERS}
        order={order}
        count={page.total}
        onSort={(sort) => setOrder(nextOrder(order, sort, sort === 'url'))}
        onScroll={setFirstRow}
        row={(index) => {
          const file = page.files[index - page.offset];
          if (!file) {
            return null;
          }
          const onTick = () => onSelect(toggled(selection, file));
          const isTicked = selection.ticked.some((each) => isSameRow(each, file));
          return {
            cells: cells(file, isTicked, onTick),
            chosen: isSameRow(file, selection.chosen),
            onChoose: () => onSelect({ ...selection, chosen: file }),
            onTick,
          };
        }}
      />
      <footer role="status">
        {counted(page.total, 'file')}
        {selection.ticked.length > 0 && `, ${formatCount(selection.ticked.length)} ticked`}
        {!value && <span className="hepdeck-Spinner" />}
      </footer>
    </>
  );
}

function cells(file: CachedFile, ticked: boolean, onTick: () => void): React.ReactNode[] {
  const { url, size, bytes_cached: cached, hits, last_use: used } = file;
  return [
    <input
      type="checkbox"
      aria-label={`Tick ${url} in ${file.node ?? file.kind}`}
      tabIndex={-1}
      checked={ticked}
      onChange={onTick}
      onClick={(event) => event.stopPropagation()}
    />,
    <>
      <Location url={url} />
      {file.pinned && (
        <span className="hepdeck-Mark" role="img" aria-label="Pinned" title="Pinned">
          <lockIcon.react tag="span" />
        </span>
      )}
      {file.orphan && <i className="hepdeck-Mark">left over</i>}
    </>,
    <Location url={file.node ?? file.kind} />,
    <span title={size ? `${formatShare(cached / size)} of the file` : undefined}>{formatBytes(cached)}</span>,
    size === null ? '–' : formatBytes(size),
    hits === null ? '–' : formatCount(hits),
    used === null ? (
      '–'
    ) : (
      <span title={Time.format(new Date(1000 * used))}>{Time.formatHuman(new Date(1000 * used), 'short')}</span>
    ),
  ];
}
