import * as React from 'react';

import { Location } from '../../shared/components/location';
import { Empty } from '../../shared/components/notices';
import type { CachedFile } from '../api/shapes';

/** The names of the columns and filters that the reuse store holds for one file. */
export function StoredColumns({ file }: { file: CachedFile | null }): React.ReactElement {
  return (
    <section aria-label="Stored columns">
      <h3>Stored columns and filters {file && <Location url={file.url} />}</h3>
      {file?.columns.length ? (
        <ul className="hepdeck-Names" tabIndex={0}>
          {file.columns.map((name) => (
            <li key={name}>
              <code>{name}</code>
            </li>
          ))}
        </ul>
      ) : (
        <Empty>{file ? 'Only results are stored of this file.' : 'Choose a file to see what is stored of it.'}</Empty>
      )}
    </section>
  );
}
