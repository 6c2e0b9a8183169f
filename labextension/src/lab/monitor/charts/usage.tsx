/** The panels of CPU and memory, and of the network: charts of all workers or of one, and a table of them. */

import * as React from 'react';

import { counted, formatBytes, formatCores, formatRate } from '../../../shared/format';
import type { Chart, ChartQuery, Measure } from '../../api/shapes';
import { usePanelData, type PanelProps } from '../context';
import { SectionHeading } from '../heading';
import { LineChart } from './lines';
import { WorkerTable } from './workers';

type Plots = readonly (readonly [Measure, ...Measure[]])[];

const CPU: Plots = [['cpu'], ['memory']];
const NETWORK: Plots = [['network', 'origin']];

export function CpuPanel({ context }: PanelProps): React.ReactNode {
  const summary = ({ now, total, worker }: Chart) =>
    total > 0 &&
    `${formatCores(now.cpu ?? 0)} of ${counted(worker ? 1 : total, 'core')}, ${formatBytes(now.memory ?? 0)}`;
  return <WorkerUsage context={context} name="cpu" plots={CPU} summary={summary} />;
}

export function NetworkPanel({ context }: PanelProps): React.ReactNode {
  const summary = ({ now, sums }: Chart) => (
    <>
      {formatRate(now.network ?? 0)} now, <data value={sums.network}>{formatBytes(sums.network ?? 0)}</data> in all
    </>
  );
  return <WorkerUsage context={context} name="network" plots={NETWORK} summary={summary} />;
}

function WorkerUsage(
  props: PanelProps & { name: 'cpu' | 'network'; plots: Plots; summary: (chart: Chart) => React.ReactNode },
): React.ReactNode {
  const { context, name, plots } = props;
  const [query, setQuery] = React.useState<ChartQuery>({ worker: null, order: null });
  const data = usePanelData(
    context,
    React.useMemo(() => ({ charts: { [name]: query } }), [name, query]),
  );
  const chart = data?.charts[name];
  return (
    chart && (
      <div className="hepdeck-Monitor-columns">
        <section className="hepdeck-Monitor-charts">
          <SectionHeading title={chart.worker ?? 'All workers'}>
            {props.summary(chart)}
            {chart.worker && (
              <button className="hepdeck-Link" onClick={() => setQuery({ ...query, worker: null })}>
                Show all
              </button>
            )}
          </SectionHeading>
          {/* One notice is enough when there is nothing to draw. */}
          {plots.slice(0, chart.lines[name]?.some((value) => value !== null) ? undefined : 1).map((measures) => (
            <LineChart
              key={measures[0]}
              chart={chart}
              measures={measures}
              period={data.period}
              onZoom={context.selection.zoomTo}
            />
          ))}
        </section>
        <WorkerTable chart={chart} measures={plots.flat()} query={query} onQuery={setQuery} />
      </div>
    )
  );
}
