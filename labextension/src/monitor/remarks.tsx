/** What is to be said of a run beside its figures: files that it left out, and what held it back. */

import * as React from 'react';

import type { RunRecord } from '../api/shapes';
import { Warning } from '../components/notices';
import { counted, formatCount } from '../format';

const SHOWN_FILES = 100;

export function Remarks({ run }: { run: RunRecord }): React.ReactElement {
  const { skipped, advice, files } = run;
  return (
    <>
      {skipped.length > 0 && (
        <Warning>
          <details>
            <summary>
              The result leaves out {formatCount(skipped.length)} of {counted(files, 'file')}.
            </summary>
            <ul className="hepdeck-Skipped" tabIndex={0}>
              {skipped.slice(0, SHOWN_FILES).map(({ cause }, index) => (
                <li key={index}>{cause}</li>
              ))}
              {skipped.length > SHOWN_FILES && (
                <li>
                  The rest are in <code>cluster.last_run.skipped</code>.
                </li>
              )}
            </ul>
          </details>
        </Warning>
      )}
      {advice && <p className="hepdeck-Advice">{advice.text}</p>}
    </>
  );
}
