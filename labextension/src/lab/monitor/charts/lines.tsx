import * as React from 'react';

import { Empty } from '../../../shared/components/notices';
import { cssValue, TimeChart, usePointer, type ChartConfig } from '../../../shared/components/time-chart';
import { formatClock } from '../../../shared/format';
import type { Chart, Measure, Period } from '../../api/shapes';
import { LegendItem } from '../heading';
import { MEASURES } from './measures';

const HEADROOM = 1.1;

interface LinesProps {
  chart: Chart;
  /** The measures to draw, all in one unit. Memoize the list. */
  measures: readonly [Measure, ...Measure[]];
  period: Period;
  onZoom: (period: Period) => void;
}

/** A line chart of some of a chart's measures against time. */
export function LineChart({ chart, measures, period, onZoom }: LinesProps): React.ReactElement {
  const [pointer, point] = usePointer();
  const config = React.useMemo(() => configOf(measures), [measures]);
  const times = chart.times.map((offset) => period.start + offset);
  const values = measures.map((measure) => chart.lines[measure] ?? []);
  if (!values[0]?.some((value) => value !== null)) {
    return <Empty>No worker has reported in this period.</Empty>;
  }
  const { floor, format } = MEASURES[measures[0]];
  const peaks = values.map((line) => Math.max(...line.map((value) => value ?? 0)));
  const distances = times.map((time) => Math.abs(time - (pointer?.time ?? 0)));
  const pointed = distances.indexOf(Math.min(...distances));
  return (
    <>
      <TimeChart
        config={config}
        data={[times, ...values]}
        period={period}
        top={HEADROOM * Math.max(floor, ...peaks)}
        label={`${measures.map((measure) => MEASURES[measure].label).join(', ')} against time`}
        onPoint={point}
        onZoom={onZoom}
      />
      <div className="hepdeck-Legend">
        {measures.map((measure, index) => (
          <LegendItem key={measure} color={MEASURES[measure].color}>
            {MEASURES[measure].label}
            {pointer
              ? ` at ${formatClock(times[pointed] ?? 0)}: ${format(values[index]?.[pointed] ?? 0)}`
              : `, peak ${format(peaks[index] ?? 0)}`}
          </LegendItem>
        ))}
      </div>
    </>
  );
}

function configOf(measures: LinesProps['measures']): ChartConfig {
  return {
    series: measures.map((measure) => ({
      width: 1.5,
      points: { show: false },
      stroke: (plot) => cssValue(plot, MEASURES[measure].color),
      fill: (plot) => `color-mix(in srgb, ${cssValue(plot, MEASURES[measure].color)} 18%, transparent)`,
    })),
    yAxis: { space: 22, values: (_, ticks) => ticks.map(MEASURES[measures[0]].format) },
  };
}
