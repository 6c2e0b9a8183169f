import * as React from 'react';

import { formatBytes, formatSeconds, formatSpeedUp, formatTimestamp } from '../../../shared/format';
import type { Run } from '../../api/shapes';
import { SectionHeading } from '../heading';

const SHOWN = 6;

/**
 * Time to plot of the latest finished run in a list, and of those before it that asked for the same columns of the same
 * files. A changed cut or binning is still a rerun.
 */
export function Reruns({ runs }: { runs: readonly Run[] }): React.ReactNode {
  const done = runs.filter(({ state, subject }) => state === 'done' && subject);
  const reruns = done.filter(({ subject }) => subject?.analysis === done[0]?.subject?.analysis).reverse();
  const [first, ...later] = reruns;
  const last = later.at(-1);
  if (!first || !last) {
    return null;
  }
  const shown = [first, ...later.slice(1 - SHOWN)];
  const longest = Math.max(...shown.map(({ seconds }) => seconds));
  return (
    <section aria-label="Time to plot">
      <SectionHeading title="Time to plot">
        First to latest of {reruns.length}: {formatSpeedUp(first.seconds, last.seconds)}
      </SectionHeading>
      <ol className="hepdeck-Reruns">
        {shown.map((run) => (
          <li key={run.id}>
            <span>{formatTimestamp(run.started)}</span>
            <span>
              <span
                data-source={run.hit_rate > 0.5 || !run.bytes_from_origin ? 'cache' : 'origin'}
                style={{ width: `${(100 * run.seconds) / longest}%` }}
              />
            </span>
            <b>{formatSeconds(run.seconds)}</b>
            <span>{formatBytes(run.bytes_from_origin)} from origin</span>
          </li>
        ))}
      </ol>
    </section>
  );
}
