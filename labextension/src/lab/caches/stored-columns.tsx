import { closeIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Location } from '../../shared/components/location';
import { Empty } from '../../shared/components/notices';
import type { CachedFile } from '../api/shapes';

/** The names of the columns and filters that the reuse store holds for one file, each with a button that clears it. */
export function StoredColumns(props: {
  file: CachedFile | null;
  disabled: boolean;
  onClear: (name: string, place: HTMLElement | null) => void;
}): React.ReactElement {
  const { file, disabled } = props;
  const section = React.useRef<HTMLElement>(null);
  return (
    <section ref={section} aria-label="Stored columns" className="hepdeck-StoredColumns" tabIndex={-1}>
      <h3>Stored columns and filters {file && <Location url={file.url} />}</h3>
      {file?.columns.length ? (
        <ul className="hepdeck-Names">
          {file.columns.map((name) => (
            <li key={name}>
              <code>{name}</code>
              <button
                aria-label={`Clear ${name}…`}
                title="Clear this column…"
                aria-disabled={disabled}
                onClick={() => disabled || props.onClear(name, section.current)}
              >
                <closeIcon.react tag="span" />
              </button>
            </li>
          ))}
        </ul>
      ) : (
        <Empty>
          {file ? 'No columns are stored of this file.' : 'Choose a file to see its columns, and to clear one.'}
        </Empty>
      )}
    </section>
  );
}
