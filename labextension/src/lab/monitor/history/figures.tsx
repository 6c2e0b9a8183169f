import * as React from 'react';

import { formatCount, formatSpeedUp } from '../../../shared/format';
import type { Run } from '../../api/shapes';
import { FIGURES, RunFigure } from '../runs/figures';
import { Remarks } from '../runs/remarks';
import type { ProvenanceSummary, RunComparison } from './requests';

type Cell = (run: Run, provenance: ProvenanceSummary | null | undefined) => React.ReactNode;

const ROWS: Record<string, Cell> = {
  Notebook: (run, provenance) => provenance?.notebook ?? run.subject?.notebook,
  Versions: (_, provenance) =>
    Object.entries(provenance?.versions ?? {})
      .map((version) => version.join(' '))
      .join(', '),
  Seed: (_, provenance) => provenance && (provenance.seeds.join(', ') || 'No random numbers'),
  Cluster: (run) => run.cluster,
  ...Object.fromEntries(FIGURES.map((figure) => [figure.label, (run: Run) => <RunFigure run={run} figure={figure} />])),
  'Entries a second': ({ entries, seconds, waited_seconds }) =>
    formatCount(seconds > waited_seconds ? entries / (seconds - waited_seconds) : 0),
  Files: (run) => formatCount(run.files),
  Retries: (run) => formatCount(run.retries),
  'Cache faults': (run) => formatCount(run.cache_faults),
  Remarks: (run) => <Remarks run={run} />,
};

/** The figures of one stored run, or of two side by side. */
export function RunFigures({ runs, provenances }: RunComparison): React.ReactElement {
  const [earlier, later] = runs;
  const areDone = runs.every(({ state }) => state === 'done');
  return (
    <section aria-label="Figures">
      <h3>
        Figures
        {earlier && later && areDone && (
          <small>The later run’s speed: {formatSpeedUp(earlier.seconds, later.seconds)}</small>
        )}
      </h3>
      <table className="hepdeck-Figures hepdeck-Comparison-figures">
        {later && (
          <thead>
            <tr>
              <td />
              <th scope="col">Earlier</th>
              <th scope="col">Later</th>
            </tr>
          </thead>
        )}
        <tbody>
          {Object.entries(ROWS).map(([label, cell]) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              {runs.map((run, at) => (
                <td key={run.id}>{cell(run, provenances[at])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
