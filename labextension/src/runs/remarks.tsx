/** What is to be said of a run beside its figures: files that it left out, what held it back, and why it failed. */

import * as React from 'react';

import type { Run } from '../activity/shapes';
import { Failure, Warning } from '../components/notices';
import { counted, formatCount } from '../format';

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
      {advice && <p className="hepdeck-Advice">{advice.text}</p>}
      {run.state === 'cancelled' && run.error && <p className="hepdeck-Advice">{run.error}</p>}
      {run.state === 'failed' && (
        <Failure>
          <pre tabIndex={0}>{run.error}</pre>
          When that is mended, run the cell again.
        </Failure>
      )}
    </>
  );
}
