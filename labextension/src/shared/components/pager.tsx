import { Button, caretLeftIcon, caretRightIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { formatCount } from '../format';

interface PagerProps {
  /** What the list holds, in the plural. */
  noun: string;
  page: { first: number; size: number; total: number };
  onTurn: (first: number) => void;
}

/** Steps through a list that the server sends a page at a time. Both ends wrap round, so no button loses the focus. */
export function Pager({ noun, page: { first, size, total }, onTurn }: PagerProps): React.ReactNode {
  const last = Math.floor((total - 1) / size) * size;
  return (
    total > size && (
      <span className="hepdeck-Pager">
        <Button
          minimal
          aria-label={`Previous ${noun}`}
          onClick={() => onTurn(first ? Math.max(0, first - size) : last)}
        >
          <caretLeftIcon.react tag="span" />
        </Button>
        {formatCount(first + 1)}–{formatCount(Math.min(first + size, total))} of {formatCount(total)} {noun}
        <Button minimal aria-label={`Next ${noun}`} onClick={() => onTurn(first < last ? first + size : 0)}>
          <caretRightIcon.react tag="span" />
        </Button>
      </span>
    )
  );
}
