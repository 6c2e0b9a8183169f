/** A run's figures and state, the same wherever they are shown. */

import * as React from 'react';

import { RUN_TONES, State } from '../../../shared/components/state';
import { counted, formatBytes, formatCount, formatSeconds, formatShare } from '../../../shared/format';
import type { Run } from '../../api/shapes';

export const FIGURES = [
  { field: 'seconds', label: 'Time', format: formatSeconds },
  { field: 'entries', label: 'Entries', format: formatCount },
  { field: 'bytes_from_cache', label: 'From cache', format: formatBytes },
  { field: 'bytes_from_origin', label: 'From origin', format: formatBytes },
  { field: 'hit_rate', label: 'Hit rate', format: formatShare },
] as const;

export function RunFigure({ run, figure }: { run: Run; figure: (typeof FIGURES)[number] }): React.ReactElement {
  if (figure.field === 'hit_rate' && !run.bytes_from_cache && !run.bytes_from_origin) {
    return <span title="The run has read nothing through a cache">{isAllReused(run) ? 'reused' : '–'}</span>;
  }
  return <data value={run[figure.field]}>{figure.format(run[figure.field])}</data>;
}

/** Return whether stored results and columns have stood in for all the chunks so far. */
export function isAllReused({ reuse, chunks_done }: Run): boolean {
  return chunks_done > 0 && reuse.from_results + reuse.from_skims >= chunks_done;
}

/** Return what a run was asked for. */
export function nameOf({ subject, kind, files }: Run): string {
  return subject?.results ?? `${kind === 'warming' ? 'Warming' : 'Run'} of ${counted(files, 'file')}`;
}

/** Return a run's dataset and notebook, as far as they are known. */
export function placeOf({ subject }: Run): string {
  return [subject?.dataset, subject?.notebook].filter(Boolean).join(' · ');
}

export function RunState({ run }: { run: Run }): React.ReactElement {
  return (
    <>
      <State state={run.state} tone={RUN_TONES[run.state]} />
      {run.kind === 'warming' && <span className="hepdeck-Badge">warming</span>}
      {run.subject?.series && (
        <span className="hepdeck-Badge" title="The latest run of a live view">
          live
        </span>
      )}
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
