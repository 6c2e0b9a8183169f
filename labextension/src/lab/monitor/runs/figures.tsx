/** A run's figures and state, the same wherever they are shown. */

import * as React from 'react';

import { RUN_TONES, State } from '../../../shared/components/state';
import { formatBytes, formatCount, formatSeconds, formatShare } from '../../../shared/format';
import type { Run } from '../../api/shapes';

export const FIGURES = [
  { field: 'seconds', label: 'Time', format: formatSeconds },
  { field: 'entries', label: 'Entries', format: formatCount },
  { field: 'bytes_from_cache', label: 'From cache', format: formatBytes },
  { field: 'bytes_from_origin', label: 'From origin', format: formatBytes },
  { field: 'hit_rate', label: 'Hit rate', format: formatShare },
] as const;

export function RunFigure({ run, figure }: { run: Run; figure: (typeof FIGURES)[number] }): React.ReactElement {
  return <data value={run[figure.field]}>{figure.format(run[figure.field])}</data>;
}

export function RunState({ run }: { run: Run }): React.ReactElement {
  return (
    <>
      <State state={run.state} tone={RUN_TONES[run.state]} />
      {run.kind === 'warming' && <span className="hepdeck-Badge">warming</span>}
      {run.reuse.from_results + run.reuse.from_skims > 0 && (
        <span className="hepdeck-Badge" title="It took stored results or columns from earlier runs">
          reused
        </span>
      )}
      {run.opens_unchecked > 0 && (
        <span className="hepdeck-Badge" title="No origin confirmed that the files are unchanged">
          offline
        </span>
      )}
      {run.files_skipped > 0 && (
        <span className="hepdeck-Badge" title="The result leaves out some files">
          partial
        </span>
      )}
    </>
  );
}
