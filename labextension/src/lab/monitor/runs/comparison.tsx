import * as React from 'react';

import { formatCount, formatSpeedUp, formatTimestamp } from '../../../shared/format';
import type { Run } from '../../api/shapes';
import { SectionHeading } from '../heading';
import { FIGURES, RunFigure, RunState } from './figures';
import { Remarks } from './remarks';

const ROWS: Record<string, (run: Run) => React.ReactNode> = {
  State: (run) => <RunState run={run} />,
  Cluster: (run) => run.cluster,
  ...Object.fromEntries(FIGURES.map((figure) => [figure.label, (run: Run) => <RunFigure run={run} figure={figure} />])),
  'Entries a second': ({ entries, seconds, waited_seconds }) =>
    formatCount(seconds > waited_seconds ? entries / (seconds - waited_seconds) : 0),
  Files: (run) => formatCount(run.files),
  Retries: (run) => formatCount(run.retries),
  'Cache faults': (run) => formatCount(run.cache_faults),
  Remarks: (run) => <Remarks run={run} />,
};

/** One stored run in full, or two side by side. */
export function Comparison(props: { runs: readonly Run[] }): React.ReactElement {
  const runs = props.runs.toSorted((a, b) => a.started - b.started);
  const [earlier, later] = runs;
  const box = React.useRef<HTMLElement>(null);
  // The comparison lies below the history, where a short panel would not show it.
  React.useEffect(() => {
    if (later) {
      box.current?.scrollIntoView({ block: 'nearest' });
    }
  }, [earlier, later]);
  let summary = 'Tick another to compare';
  if (earlier && later) {
    const finished = runs.every(({ state }) => state === 'done');
    summary = finished ? `The later was ${formatSpeedUp(earlier.seconds, later.seconds)}` : 'Not both finished';
  }
  return (
    <section ref={box} aria-label="Comparison">
      <SectionHeading title={later ? 'Two runs' : 'One run'}>{summary}</SectionHeading>
      <table className="hepdeck-Figures hepdeck-Comparison">
        <thead>
          <tr>
            <th scope="col">Started</th>
            {runs.map((run) => (
              <th key={run.id} scope="col">
                {formatTimestamp(run.started)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {Object.entries(ROWS).map(([label, cell]) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              {runs.map((run) => (
                <td key={run.id}>{cell(run)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
