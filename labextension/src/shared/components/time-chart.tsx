/** uPlot in React: a chart against time that fills its box and follows the theme. */

import * as React from 'react';
import uPlot from 'uplot';

import { formatClock, formatDay } from '../format';

/** A range of time, in seconds since the epoch. */
export interface TimeRange {
  readonly start: number;
  readonly stop: number;
}

export interface Pointer {
  readonly time: number;
  readonly value: number;
}

/** The uPlot options of one chart. A new object rebuilds the chart, so memoize it. */
export interface ChartConfig {
  readonly series: uPlot.Series[];
  readonly yScale?: uPlot.Scale;
  readonly yAxis: uPlot.Axis;
  readonly draw?: (plot: uPlot) => void;
}

interface TimeChartProps {
  config: ChartConfig;
  data: uPlot.AlignedData;
  period: TimeRange;
  top: number;
  label: string;
  /** Like `config`, these callbacks rebuild the chart when they change. */
  onPoint: (pointer: Pointer | null) => void;
  onZoom: (period: TimeRange) => void;
}

const DAY = 86_400;
// The shortest step is a second, since the labels show no fractions of one.
const TIME_STEPS = [
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  3600,
  10_800,
  21_600,
  43_200,
  ...[1, 2, 7, 14, 30, 90].map((days) => days * DAY),
];

/** Resolve a CSS variable, which a canvas cannot do itself. Call this at each drawing, to follow the theme. */
export function cssValue(plot: uPlot, variable: string): string {
  return getComputedStyle(plot.root).getPropertyValue(variable);
}

export function TimeChart({ config, data, period, top, label, onPoint, onZoom }: TimeChartProps): React.ReactElement {
  const box = React.useRef<HTMLDivElement>(null);
  const plot = React.useRef<uPlot | null>(null);

  React.useEffect(() => {
    const node = box.current;
    if (!node) {
      return;
    }
    const chart = new uPlot(optionsOf(config, node, { onPoint, onZoom }), [[], ...config.series.map(() => [])], node);
    const observer = new ResizeObserver(() => {
      // A hidden tab has no size.
      if (node.clientWidth) {
        chart.setSize({ width: node.clientWidth, height: node.clientHeight });
      }
    });
    observer.observe(node);
    plot.current = chart;
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [config, onPoint, onZoom]);

  // This runs after every render, since a change of theme arrives as a render with the same data.
  React.useEffect(() => {
    plot.current?.batch((chart: uPlot) => {
      chart.setData(data, false);
      chart.setScale('x', { min: period.start, max: period.stop });
      chart.setScale('y', { min: 0, max: top });
    });
  });

  return <div className="hepdeck-TimeChart" role="img" aria-label={label} ref={box} />;
}

function optionsOf(
  config: ChartConfig,
  node: HTMLElement,
  { onPoint, onZoom }: Pick<TimeChartProps, 'onPoint' | 'onZoom'>,
): uPlot.Options {
  const axis: uPlot.Axis = {
    font: `11px ${getComputedStyle(node).fontFamily}`,
    stroke: (plot) => cssValue(plot, '--jp-ui-font-color2'),
    grid: { stroke: (plot) => cssValue(plot, '--hepdeck-grid-color'), width: 1 },
    ticks: { show: false },
    gap: 4,
  };
  return {
    width: node.clientWidth,
    height: node.clientHeight,
    // Room on the right for half of a time label.
    padding: [7, 25, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: true, y: false, setScale: false, dist: 8 },
      bind: { dblclick: () => null },
    },
    scales: { x: { auto: false }, y: { auto: false, ...config.yScale } },
    series: [{}, ...config.series],
    axes: [
      {
        ...axis,
        size: 23,
        gap: 8,
        space: 70,
        incrs: TIME_STEPS,
        values: (_, times, __, ___, step) => times.map(step < DAY ? formatClock : formatDay),
      },
      // One width for all, so that the time axes of stacked charts line up.
      { ...axis, size: 64, ...config.yAxis },
    ],
    hooks: {
      draw: config.draw ? [config.draw] : [],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width > 0) {
            onZoom({ start: plot.posToVal(left, 'x'), stop: plot.posToVal(left + width, 'x') });
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
          }
        },
      ],
      setCursor: [
        (plot) => {
          const { left = -1, top = -1 } = plot.cursor;
          onPoint(left < 0 ? null : { time: plot.posToVal(left, 'x'), value: plot.posToVal(top, 'y') });
        },
      ],
    },
  };
}

/** Track the mouse over a chart. uPlot repeats the position after each drawing, which must not cause another render. */
export function usePointer(): [Pointer | null, (pointer: Pointer | null) => void] {
  const [pointer, setPointer] = React.useState<Pointer | null>(null);
  const point = React.useCallback((next: Pointer | null) => {
    setPointer((last) => (last?.time === next?.time && last?.value === next?.value ? last : next));
  }, []);
  return [pointer, point];
}
