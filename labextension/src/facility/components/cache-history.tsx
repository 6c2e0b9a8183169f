/** Charts of a cache's space, traffic and hit rate over time. */

import * as React from 'react';
import type uPlot from 'uplot';

import { cssValue, TimeChart, usePointer, type ChartConfig, type TimeRange } from '../../shared/components/time-chart';
import { formatBytes, formatShare, formatTimestamp } from '../../shared/format';
import { api, unwrap, type Shapes } from '../api/client';
import { Tiles } from './layout';
import { Loaded, usePolled } from './polled';

type Sample = Shapes['Sample'];

interface Chart {
  readonly title: string;
  readonly format: (value: number) => string;
  readonly lines: { label: string; color: string; of: (sample: Sample) => number | null }[];
}

const CHARTS: Chart[] = [
  {
    title: 'Space',
    format: formatBytes,
    lines: [
      { label: 'Used', color: '--hepdeck-cache-color', of: (each) => each.bytes_used },
      { label: 'Capacity', color: '--hepdeck-merge-color', of: (each) => each.capacity },
    ],
  },
  {
    title: 'Traffic an hour',
    format: formatBytes,
    lines: [
      { label: 'Saved', color: '--hepdeck-cache-color', of: (each) => each.bytes_hit_per_hour },
      { label: 'From origins', color: '--hepdeck-origin-color', of: (each) => each.bytes_missed_per_hour },
    ],
  },
  {
    title: 'Hit rate',
    format: (share) => formatShare(share).replace('.0', ''),
    lines: [
      {
        label: 'Hits',
        color: '--hepdeck-cpu-color',
        of: hitRate,
      },
    ],
  },
];

/** The traffic of the period, as tiles and as charts. Each kind of tier has its own, since one may read from another. */
export function CacheHistory({ cache, hours }: { cache: string; hours: number }): React.ReactElement {
  const history = usePolled(
    React.useCallback(async () => {
      const params = { path: { cache }, query: { hours } };
      return { ...(await unwrap(api.GET('/api/caches/{cache}/history', { params }))), now: Date.now() / 1000 };
    }, [cache, hours]),
    10,
  );
  return (
    <Loaded from={history} what="the history">
      {({ series, now }) =>
        series.map(({ kind, samples, ...sums }) => {
          const titled = (title: string) => (series.length > 1 ? `${title}, ${kind}` : title);
          const share = hitRate(sums);
          const hasTraffic = sums.bytes_hit !== null;
          return (
            <React.Fragment key={kind}>
              {hasTraffic && (
                <Tiles
                  figures={{
                    [titled('Hit rate')]: share === null ? '–' : formatShare(share),
                    [titled('Origin traffic saved')]: sums.bytes_hit === null ? '–' : formatBytes(sums.bytes_hit),
                    [titled('From origins')]: sums.bytes_missed === null ? '–' : formatBytes(sums.bytes_missed),
                  }}
                />
              )}
              <div className="hepdeck-Charts">
                {CHARTS.slice(0, hasTraffic ? undefined : 1).map((chart) => (
                  <HistoryChart
                    key={chart.title}
                    chart={chart}
                    title={titled(chart.title)}
                    samples={samples}
                    period={{ start: Math.min(now - 60, samples[0]?.time ?? now), stop: now }}
                  />
                ))}
              </div>
            </React.Fragment>
          );
        })
      }
    </Loaded>
  );
}

function hitRate({ bytes_hit: hit, bytes_missed: missed }: Pick<Sample, 'bytes_hit' | 'bytes_missed'>): number | null {
  return hit || missed ? (hit ?? 0) / ((hit ?? 0) + (missed ?? 0)) : null;
}

function HistoryChart(props: {
  chart: Chart;
  title: string;
  samples: Sample[];
  period: TimeRange;
}): React.ReactElement {
  const { chart, samples } = props;
  const [pointer, setPointer] = usePointer();
  const [zoomed, setZoomed] = React.useState<TimeRange | null>(null);
  const config = React.useMemo<ChartConfig>(
    () => ({
      series: chart.lines.map(({ color }) => {
        const paint = (plot: uPlot) => cssValue(plot, color);
        return { stroke: paint, width: 2, points: { show: true, size: 4, fill: paint } };
      }),
      yAxis: { values: (_, ticks) => ticks.map(chart.format) },
    }),
    [chart],
  );
  const values = chart.lines.map(({ of }) => samples.map(of));
  const pointed = pointer && samples.filter(({ time }) => time <= pointer.time).at(-1);
  const highest = Math.max(...values.flat().map((value) => value ?? 0));
  return (
    <figure onDoubleClick={() => setZoomed(null)}>
      <figcaption>
        <h3>{props.title}</h3>
        {chart.lines.map(({ label, color, of }) => {
          const value = pointed ? of(pointed) : null;
          return (
            <span key={label} style={{ borderColor: `var(${color})` }}>
              {label} {pointed && (value === null ? '–' : chart.format(value))}
            </span>
          );
        })}
        {pointed && <small>{formatTimestamp(pointed.time)}</small>}
      </figcaption>
      <TimeChart
        config={config}
        data={[samples.map(({ time }) => time), ...values]}
        period={zoomed ?? props.period}
        top={chart.format === formatBytes ? Math.max(1000, 1.1 * highest) : 1}
        label={`${props.title} over time`}
        onPoint={setPointer}
        onZoom={setZoomed}
      />
    </figure>
  );
}
