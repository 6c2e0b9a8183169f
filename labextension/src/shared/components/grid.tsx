import { caretDownIcon, caretUpIcon } from '@jupyterlab/ui-components';
import { useVirtualizer } from '@tanstack/react-virtual';
import * as React from 'react';

const ROW_PIXELS = 24;

export interface ColumnHeader<Key extends string> {
  /** Also the `data-column` attribute of the column's cells, by which the style sheet sizes them. */
  readonly key: string;
  readonly title: React.ReactNode;
  readonly sort?: Key;
}

export interface SortOrder<Key extends string> {
  readonly sort: Key;
  readonly descending: boolean;
}

export interface Row {
  /** One cell for each header. */
  readonly cells: React.ReactNode[];
  readonly chosen: boolean;
  /** Called on a click or on Enter. */
  readonly onChoose: () => void;
  /** Called on Space. */
  readonly onTick?: () => void;
}

/** A table that draws only the visible rows. It is one stop for the Tab key, and the arrow keys move within it. */
export function Grid<Key extends string>(props: {
  label: string;
  headers: ColumnHeader<Key>[];
  order: SortOrder<Key> | null;
  count: number;
  /** Return the row at an index, or null if it has not been fetched yet. */
  row: (index: number) => Row | null;
  onSort: (key: Key) => void;
  onScroll?: (firstRow: number) => void;
}): React.ReactElement {
  const { headers, order, count, row, onScroll } = props;
  const id = React.useId();
  const box = React.useRef<HTMLDivElement>(null);
  const [cursor, setCursor] = React.useState(0);
  const active = Math.min(cursor, count - 1);
  // eslint-disable-next-line react-hooks/incompatible-library -- It matters only to React's compiler, which is not used.
  const virtual = useVirtualizer({
    count,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_PIXELS,
    overscan: 8,
    scrollMargin: ROW_PIXELS,
    scrollPaddingStart: ROW_PIXELS,
  });
  const items = virtual.getVirtualItems();
  const first = items[0]?.index ?? 0;
  React.useEffect(() => onScroll?.(first), [onScroll, first]);

  function onKeyDown(event: React.KeyboardEvent<HTMLElement>): void {
    if (event.target !== event.currentTarget) {
      return;
    }
    const page = Math.max(1, Math.floor(event.currentTarget.clientHeight / ROW_PIXELS) - 2);
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: count, Home: -count };
    if (event.key in moves) {
      const next = Math.max(0, Math.min(count - 1, active + moves[event.key as keyof typeof moves]));
      setCursor(next);
      virtual.scrollToIndex(next);
    } else if (event.key === 'Enter' || event.key === ' ') {
      const here = row(active);
      (event.key === ' ' && here?.onTick ? here.onTick : here?.onChoose)?.();
    } else {
      return;
    }
    event.preventDefault();
  }

  const Caret = order?.descending ? caretDownIcon.react : caretUpIcon.react;
  const direction = order?.descending ? 'descending' : 'ascending';
  return (
    <div
      ref={box}
      className="hepdeck-Grid"
      role="grid"
      tabIndex={0}
      aria-label={props.label}
      aria-rowcount={count + 1}
      aria-activedescendant={items.some(({ index }) => index === active) ? `${id}-${active}` : undefined}
      onKeyDown={onKeyDown}
    >
      <div role="row" className="hepdeck-Grid-head" aria-rowindex={1}>
        {headers.map(({ key, title, sort }) => {
          const sorted = sort !== undefined && sort === order?.sort;
          return (
            <div key={key} role="columnheader" data-column={key} aria-sort={sorted ? direction : undefined}>
              {sort ? (
                <button type="button" onClick={() => props.onSort(sort)}>
                  {title}
                  {sorted && <Caret tag="span" />}
                </button>
              ) : (
                title
              )}
            </div>
          );
        })}
      </div>
      <div role="rowgroup" style={{ height: virtual.getTotalSize() }}>
        {items.map(({ index }) => {
          const here = row(index);
          return (
            <div
              key={index}
              id={`${id}-${index}`}
              role="row"
              aria-rowindex={index + 2}
              aria-selected={here?.chosen ?? false}
              data-active={index === active}
              style={{ top: index * ROW_PIXELS }}
              onClick={() => {
                setCursor(index);
                here?.onChoose();
              }}
            >
              {headers.map(({ key }, column) => (
                <div key={key} role="gridcell" data-column={key}>
                  {here ? here.cells[column] : key === 'name' && '…'}
                </div>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}

/** Return the order after a click on a header. Names start ascending, and numbers descending. */
export function nextOrder<Key extends string>(
  order: SortOrder<Key> | null,
  sort: Key,
  isName: boolean,
): SortOrder<Key> {
  return { sort, descending: order?.sort === sort ? !order.descending : !isName };
}
