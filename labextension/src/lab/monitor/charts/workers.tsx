import * as React from 'react';

import { Pager } from '../../../shared/components/pager';
import type { Chart, ChartQuery, Measure } from '../../api/shapes';
import { MEASURES } from './measures';

interface WorkersProps {
  chart: Chart;
  measures: readonly Measure[];
  query: ChartQuery;
  onQuery: (query: ChartQuery) => void;
}

/** A table of each worker's latest sample. Clicking a header sorts it, and clicking a name charts that worker alone. */
export function WorkerTable({ chart, measures, query, onQuery }: WorkersProps): React.ReactNode {
  const heading = (order: Measure | null, label: string) => (
    <th key={label} scope="col" aria-sort={order !== query.order ? undefined : order ? 'descending' : 'ascending'}>
      <button onClick={() => onQuery({ ...query, order, first: 0 })}>{label}</button>
    </th>
  );
  return (
    chart.total > 0 && (
      <section className="hepdeck-Monitor-workerList">
        <table className="hepdeck-Figures" aria-label="Workers now">
          <thead>
            <tr>
              {heading(null, 'Worker')}
              {measures.map((measure) => heading(measure, MEASURES[measure].label))}
            </tr>
          </thead>
          <tbody>
            {chart.rows.map(({ worker, now }) => (
              <tr key={worker}>
                <th scope="row">
                  <button
                    className="hepdeck-Link"
                    aria-pressed={worker === query.worker}
                    title={`Chart ${worker} alone`}
                    onClick={() => onQuery({ ...query, worker: worker === query.worker ? null : worker })}
                  >
                    {worker}
                  </button>
                </th>
                {measures.map((measure) => (
                  <td key={measure}>{MEASURES[measure].format(now[measure] ?? 0)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        <Pager noun="workers" page={chart} onTurn={(first) => onQuery({ ...query, first })} />
      </section>
    )
  );
}
