/** Notes beside a run's figures: the files that it skipped, what it reused, and what slowed it. */

import * as React from 'react';

import { Failure, Warning } from '../../../shared/components/notices';
import { counted, formatCount } from '../../../shared/format';
import type { Run } from '../../api/shapes';

export function Remarks({ run }: { run: Run }): React.ReactElement {
  const { skipped, files_skipped, advice, files } = run;
  return (
    <>
      {files_skipped > 0 && (
        <Warning>
          <details>
            <summary>
              The result leaves out {formatCount(files_skipped)} of {counted(files, 'file')}.
            </summary>
            <ul className="hepdeck-Skipped" tabIndex={0}>
              {skipped.map(({ cause }, index) => (
                <li key={index}>{cause}</li>
              ))}
              {files_skipped > skipped.length && (
                <li>
                  The rest are in <code>cluster.last_run.skipped</code>, and in the JSON export.
                </li>
              )}
            </ul>
          </details>
        </Warning>
      )}
      {run.state === 'running' && run.waiting_for && <p className="hepdeck-Advice">{run.waiting_for}</p>}
      <Reuse run={run} />
      {run.invocations > 0 && (
        <p className="hepdeck-Advice">
          {counted(run.invocations, 'invocation')}, {run.gb_seconds.toFixed(1)} GB-seconds.
        </p>
      )}
      {advice && <p className="hepdeck-Advice">{advice.text}</p>}
      {run.state === 'cancelled' && run.error && <p className="hepdeck-Advice">{run.error}</p>}
    </>
  );
}

export function RunFailure({ run }: { run: Run }): React.ReactNode {
  return (
    run.state === 'failed' && (
      <Failure>
        <pre tabIndex={0}>{run.error}</pre>
        When that is fixed, run the cell again.
      </Failure>
    )
  );
}

/** What was done comes first, since a short panel shows little more. The reasons follow. */
function Reuse({ run: { reuse, loops, chunks } }: { run: Run }): React.ReactNode {
  const of = `of ${counted(chunks, 'chunk')}`;
  const done = [
    reuse.from_results > 0 && `Stored results stood in for ${formatCount(reuse.from_results)} ${of}.`,
    reuse.from_skims > 0 && `Stored columns stood in for ${formatCount(reuse.from_skims)} ${of}.`,
    loops.generated > 0 && `The generated loop ran for ${formatCount(loops.generated)} ${of}.`,
    loops.rdataframe > 0 && `RDataFrame's own loop ran for ${formatCount(loops.rdataframe)} ${of}.`,
    ...loops.notes,
  ];
  const kept = reuse.skims_written > 0 && `Kept columns of ${counted(reuse.skims_written, 'chunk')} for later runs.`;
  return [done, [kept, ...reuse.notes]]
    .map((sentences) => sentences.filter(Boolean).join(' '))
    .map(
      (text, at) =>
        text && (
          <p key={at} className="hepdeck-Advice">
            {text}
          </p>
        ),
    );
}
