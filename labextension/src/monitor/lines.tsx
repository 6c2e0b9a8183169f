import * as React from 'react';

import type { Measure } from '../activity/history';
import { seriesOf } from '../activity/series';
import { Empty } from '../components/notices';
import { cssValue, Plot, type PlotDesign } from '../components/plot';
import { usePointer } from '../components/pointer';
import { formatClock } from '../format';
import { Key, type ViewProps } from './view';

export interface Chart {
  readonly label: string;
  /** `color` is a CSS variable. */
  readonly lines: readonly { measure: Measure; label: string; color: string }[];
  readonly format: (value: number) => string;
  readonly formatTick: (value: number) => string;
}

const HEADROOM = 1.1;

/** Totals over the workers against time. `floor` keeps the scale from magnifying an idle cluster's noise. */
export function Lines({
  chart,
  floor,
  history,
  period,
}: ViewProps & { chart: Chart; floor: number }): React.ReactElement {
  const [pointer, point] = usePointer();
  const design = React.useMemo(() => designOf(chart), [chart]);
  const measures = chart.lines.map((line) => line.measure);
  const { times, values } = seriesOf(history, period, measures);
  if (!values[0]?.some((value) => value !== null)) {
    return <Empty>No worker has reported in this period.</Empty>;
  }
  const peaks = values.map((line) => Math.max(...line.map((value) => value ?? 0)));
  const pointed = pointer ? times.indexOf(Math.floor(pointer.time) + 0.5) : -1;
  return (
    <>
      <Plot
        design={design}
        data={[times, ...values]}
        period={period}
        top={HEADROOM * Math.max(floor, ...peaks)}
        label={chart.label}
        onPoint={point}
      />
      <div className="hepdeck-Legend">
        {chart.lines.map((line, index) => (
          <Key key={line.measure} color={line.color}>
            {pointer && pointed >= 0
              ? `${line.label} at ${formatClock(pointer.time)}: ${chart.format(values[index]?.[pointed] ?? 0)}`
              : `${line.label}, peak ${chart.format(peaks[index] ?? 0)}`}
          </Key>
        ))}
      </div>
    </>
  );
}

function designOf(chart: Chart): PlotDesign {
  return {
    series: chart.lines.map(({ color }) => ({
      width: 1.5,
      points: { show: false },
      stroke: (plot) => cssValue(plot, color),
      fill: (plot) => `color-mix(in srgb, ${cssValue(plot, color)} 22%, transparent)`,
    })),
    yAxis: { space: 24, values: (_, ticks) => ticks.map(chart.formatTick) },
  };
}
