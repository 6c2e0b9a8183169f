/** Histograms of one or two runs on one pair of axes, with their ratio below. */

import * as React from 'react';
import uPlot from 'uplot';

import { Checkbox } from '../../../shared/components/fields';
import { cssValue } from '../../../shared/components/time-chart';
import { TableHead } from '../heading';
import { aligned, type AlignedCurves } from './curves';
import type { ComparedResult } from './requests';

const MOST_ROWS = 200;
const MARGIN = 0.08;
const exact = new Intl.NumberFormat('en', { maximumSignificantDigits: 10 });
const short = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });

interface Line {
  readonly values: (number | null)[];
  readonly color: string;
  readonly isDashed?: boolean;
}

export function Overlay({ result }: { result: ComparedResult }): React.ReactElement {
  const [isLog, setLog] = React.useState(false);
  const curves = React.useMemo(() => aligned(result.curves), [result]);
  const { edges, values, ratio } = curves;
  const lines = values.map((each, at) => {
    const isEarlier = at < values.length - 1;
    return { values: each, color: `--hepdeck-${isEarlier ? 'earlier' : 'later'}-color`, isDashed: isEarlier };
  });
  const isCompared = result.curves.filter(Boolean).length === 2;
  return (
    <figure className="hepdeck-Overlay">
      <StepChart label={`${result.name}, of each run`} edges={edges} lines={lines} isLog={isLog} hasAxis={!ratio} />
      {ratio && (
        <StepChart
          label="The later run over the earlier"
          edges={edges}
          lines={[
            {
              values: edges.map((_, at) => (at < edges.length - 1 ? 1 : null)),
              color: '--hepdeck-earlier-color',
              isDashed: true,
            },
            { values: ratio, color: '--hepdeck-later-color' },
          ]}
          isRatio
          hasAxis
        />
      )}
      <figcaption>
        <Checkbox title="Log scale" value={isLog} onChange={setLog} />
        {isCompared && !ratio && <span>The bins differ, so there is no ratio.</span>}
        <span>{result.axis}</span>
      </figcaption>
      {ratio && <DifferingBins {...curves} />}
    </figure>
  );
}

function DifferingBins({ edges, values: [earlier = [], later = []] }: AlignedCurves): React.ReactNode {
  const shown = (value: number | null | undefined) => (typeof value === 'number' ? exact.format(value) : 'not finite');
  const bins = edges.slice(1).flatMap((high, at) => {
    const cells = [shown(earlier[at]), shown(later[at])];
    return cells[0] === cells[1] ? [] : [{ range: `${short.format(edges[at] ?? 0)} to ${short.format(high)}`, cells }];
  });
  return (
    bins.length > 0 && (
      <details>
        <summary>
          {bins.length} of {edges.length - 1} bins {bins.length === 1 ? 'differs' : 'differ'}
        </summary>
        <div className="hepdeck-Comparison-table" tabIndex={0}>
          <table className="hepdeck-Figures" aria-label="Bins that differ">
            <TableHead titles={[bins.length > MOST_ROWS ? `The first ${MOST_ROWS} bins` : 'Bin', 'Earlier', 'Later']} />
            <tbody>
              {bins.slice(0, MOST_ROWS).map(({ range, cells }, at) => (
                <tr key={at}>
                  <th scope="row">{range}</th>
                  <td>{cells[0]}</td>
                  <td>{cells[1]}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </details>
    )
  );
}

interface StepChartProps {
  label: string;
  edges: number[];
  lines: Line[];
  hasAxis: boolean;
  isLog?: boolean;
  isRatio?: boolean;
}

function StepChart(props: StepChartProps): React.ReactElement {
  const box = React.useRef<HTMLDivElement>(null);
  // The chart is made anew after every render, since a change of theme arrives as a render with the same data.
  React.useEffect(() => {
    const node = box.current;
    if (!node) {
      return;
    }
    const chart = new uPlot(optionsOf(props, node), [props.edges, props.edges.map(() => null)], node);
    const observer = new ResizeObserver(() => {
      if (node.clientWidth) {
        chart.setSize({ width: node.clientWidth, height: node.clientHeight });
      }
    });
    observer.observe(node);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  });
  return <div className="hepdeck-TimeChart" data-ratio={props.isRatio} role="img" aria-label={props.label} ref={box} />;
}

function rangeOf({ lines, isLog, isRatio }: StepChartProps): uPlot.Range.MinMax {
  const drawn = lines.flatMap(({ values }) => values).filter((value) => value !== null && (!isLog || value > 0));
  const bounds = [...drawn, ...(isLog && drawn.length ? [] : [isRatio || isLog ? 1 : 0])] as number[];
  const [low, high] = [Math.min(...bounds), Math.max(...bounds)];
  if (isLog) {
    return [low / 2, high * 2];
  }
  const margin = (isRatio ? 2 : 1) * MARGIN * (high - low || 1);
  return [low || isRatio ? low - margin : 0, high + margin];
}

function optionsOf(props: StepChartProps, node: HTMLElement): uPlot.Options {
  const { edges, isLog, isRatio } = props;
  const font = `11px ${getComputedStyle(node).fontFamily}`;
  const label = (tick: number) =>
    tick && (Math.abs(tick) >= 1e6 || Math.abs(tick) < 1e-3)
      ? Number(tick.toPrecision(4)).toExponential()
      : exact.format(tick);
  const axis: uPlot.Axis = {
    font,
    stroke: (plot) => cssValue(plot, '--jp-ui-font-color2'),
    grid: { stroke: (plot) => cssValue(plot, '--hepdeck-grid-color'), width: 1 },
    ticks: { show: false },
    gap: 4,
    values: (_, ticks: (number | null)[]) => ticks.map((tick) => (tick === null ? null : label(tick))),
  };
  return {
    width: node.clientWidth,
    height: node.clientHeight,
    padding: [7, 16, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: [edges[0] ?? 0, edges.at(-1) ?? 1] },
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- uPlot's enum exists only as a type.
      y: { distr: isLog ? 3 : 1, range: rangeOf(props) },
    },
    series: [{}, {}],
    axes: [
      { ...axis, ...(props.hasAxis ? { size: 22 } : { size: 6, values: () => [] }) },
      { ...axis, size: 50, space: 22, label: isRatio ? 'Ratio' : 'Per bin', labelFont: font, labelSize: 14 },
    ],
    hooks: { draw: [(plot) => props.lines.forEach((line) => drawSteps(plot, props, line))] },
  };
}

/** uPlot's own stepped line leaves out a bin that is followed by a gap, or by the end. */
function drawSteps(plot: uPlot, { edges, isLog, isRatio }: StepChartProps, { values, color, isDashed }: Line): void {
  const { ctx, bbox } = plot;
  const floor = bbox.top + bbox.height;
  const x = (at: number) => plot.valToPos(edges[at] ?? 0, 'x', true);
  ctx.save();
  ctx.beginPath();
  values.forEach((value, at) => {
    if (value !== null) {
      const y = isLog && value <= 0 ? floor : plot.valToPos(value, 'y', true);
      if (isRatio || typeof values[at - 1] !== 'number') {
        ctx.moveTo(x(at), y);
      }
      ctx.lineTo(x(at), y);
      ctx.lineTo(x(at + 1), y);
    }
  });
  ctx.strokeStyle = cssValue(plot, color);
  // The earlier line is wider, so that it shows on both sides of an equal later one.
  ctx.lineWidth = (isDashed && !isRatio ? 3 : 1.5) * uPlot.pxRatio;
  ctx.setLineDash(isDashed ? [4 * uPlot.pxRatio, 2 * uPlot.pxRatio] : []);
  ctx.stroke();
  ctx.restore();
}
