/** The panels of CPU and memory, and of the network: charts of all workers or of one, and a table of them. */

import * as React from 'react';

import type { Chart, ChartQuery, Measure } from '../activity/shapes';
import { counted, formatBytes, formatCores, formatRate } from '../format';
import { Heading } from './heading';
import { Lines } from './lines';
import { usePicture, type PanelProps } from './scene';
import { Workers } from './workers';

type Plots = readonly (readonly [Measure, ...Measure[]])[];

const CPU: Plots = [['cpu'], ['memory']];
const NETWORK: Plots = [['network', 'origin']];

export function CpuPanel({ scene }: PanelProps): React.ReactNode {
  const summary = ({ now, total, worker }: Chart) =>
    total > 0 &&
    `${formatCores(now.cpu ?? 0)} of ${counted(worker ? 1 : total, 'core')}, ${formatBytes(now.memory ?? 0)}`;
  return <Usage scene={scene} name="cpu" plots={CPU} summary={summary} />;
}

export function NetworkPanel({ scene }: PanelProps): React.ReactNode {
  const summary = ({ now, sums }: Chart) => (
    <>
      {formatRate(now.network ?? 0)} now, <data value={sums.network}>{formatBytes(sums.network ?? 0)}</data> in all
    </>
  );
  return <Usage scene={scene} name="network" plots={NETWORK} summary={summary} />;
}

function Usage(
  props: PanelProps & { name: 'cpu' | 'network'; plots: Plots; summary: (chart: Chart) => React.ReactNode },
): React.ReactNode {
  const { scene, name, plots } = props;
  const [query, setQuery] = React.useState<ChartQuery>({ worker: null, order: null });
  const picture = usePicture(
    scene,
    React.useMemo(() => ({ charts: { [name]: query } }), [name, query]),
  );
  const chart = picture?.charts[name];
  return (
    chart && (
      <div className="hepdeck-Monitor-columns">
        <section className="hepdeck-Monitor-charts">
          <Heading title={chart.worker ?? 'All workers'}>
            {props.summary(chart)}
            {chart.worker && (
              <button className="hepdeck-Link" onClick={() => setQuery({ ...query, worker: null })}>
                Show all
              </button>
            )}
          </Heading>
          {/* One notice is enough when there is nothing to draw. */}
          {plots.slice(0, chart.lines[name]?.some((value) => value !== null) ? undefined : 1).map((measures) => (
            <Lines
              key={measures[0]}
              chart={chart}
              measures={measures}
              period={picture.period}
              onZoom={scene.focus.zoomTo}
            />
          ))}
        </section>
        <Workers chart={chart} measures={plots.flat()} query={query} onQuery={setQuery} />
      </div>
    )
  );
}
