/** Tables of lists that the server sends a page at a time. */

import * as React from 'react';

import { Pager } from '../../shared/components/pager';
import { useDebounced } from '../../shared/hooks/debounced';

export interface Column<T> {
  readonly title: string;
  readonly cell: (item: T) => React.ReactNode;
  /**
   * A `figure` column is right-aligned, a `brief` one takes only the room it needs, and `actions` has no visible title.
   */
  readonly kind?: 'figure' | 'brief' | 'actions';
}

/** A table whose first column holds the row headers. */
export function Table<T>(props: {
  label: string;
  columns: (Column<T> | false)[];
  items: T[];
  keyOf: (item: T) => React.Key;
}): React.ReactElement {
  const columns = props.columns.filter((column) => column !== false);
  return (
    <div className="hepdeck-Table" role="group" aria-label={props.label} tabIndex={0}>
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" data-kind={kind}>
                <span className={kind === 'actions' ? 'hepdeck-VisuallyHidden' : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.items.map((item) => (
            <tr key={props.keyOf(item)}>
              {columns.map(({ title, cell, kind }, index) => {
                const Cell = index ? 'td' : 'th';
                return (
                  <Cell key={title} scope={index ? undefined : 'row'} data-kind={kind}>
                    {cell(item)}
                  </Cell>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export interface Paging {
  readonly typed: string;
  readonly onType: (text: string) => void;
  /** The query stays the same object until one of its values changes. */
  readonly query: { readonly search: string; readonly offset: number; readonly limit: number };
  readonly turn: (offset: number) => void;
}

/** Keep a search text and a page of its results. A new search starts at the first page. */
export function usePaging(limit: number, firstSearch = ''): Paging {
  const [typed, onType] = React.useState(firstSearch);
  const search = useDebounced(typed.trim(), 200);
  const [turned, setTurned] = React.useState({ search, offset: 0 });
  const offset = turned.search === search ? turned.offset : 0;
  const query = React.useMemo(() => ({ search, offset, limit }), [search, offset, limit]);
  const turn = React.useCallback((offset: number) => setTurned({ search, offset }), [search]);
  return { typed, onType, query, turn };
}

export function TablePager({ noun, paging, total }: { noun: string; paging: Paging; total: number }): React.ReactNode {
  const { query, turn } = paging;
  const beyond = query.offset > 0 && query.offset >= total;
  // Go back to the first page if the list has shrunk past the current one.
  React.useEffect(() => {
    if (beyond) {
      turn(0);
    }
  }, [beyond, turn]);
  return <Pager noun={noun} page={{ first: query.offset, size: query.limit, total }} onTurn={turn} />;
}
