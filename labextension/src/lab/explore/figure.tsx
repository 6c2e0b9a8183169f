import * as React from 'react';

import { formatContent, formatEdge } from './numbers';
import { isGeometric, rangeOf, scaleOf, type Scale } from './scales';
import type { CutPlot } from './shapes';

const [LEFT, RIGHT] = [52, 14];
const [TOP, BOTTOM, RATIO_TOP, RATIO_BOTTOM, HEIGHT] = [6, 156, 166, 210, 228];
const LARGEST_RATIO = 10;
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

/** A histogram over its reference, with their ratio below. The pointer or the arrow keys pick a bin. */
export const CutFigure = React.memo(function CutFigure(props: {
  plot: CutPlot;
  index: number;
  /** The names of the contents and of the reference. */
  legend: readonly [string, string];
  isCurrent: boolean;
  logarithmic: boolean;
  /** Values to mark on the x axis. */
  marks?: number[];
  chosen?: number | null;
  onChoose?: ((plot: number, bin: number) => void) | null;
}): React.ReactElement {
  const { plot, isCurrent, logarithmic, onChoose } = props;
  const { edges, contents, reference, band } = plot;
  const [box, width] = useWidth();
  const [pointed, setPointed] = React.useState<number | null>(null);
  const bins = edges.length - 1;
  const cursor = pointed ?? props.chosen ?? null;
  const [nowName, referenceName] = props.legend;

  const x = scaleOf([edges[0] ?? 0, edges[bins] ?? 1], [LEFT, width - RIGHT], width / 70, isGeometric(edges));
  const pixels = edges.map(x.at);
  const [now, start] = [contents.slice(1, -1), reference.slice(1, -1)];
  const limits = band?.map((each) => each.slice(1, -1));
  const y = scaleOf(rangeOf([now, start, ...(limits ?? [])].flat(), logarithmic), [BOTTOM, TOP], 5, logarithmic);
  const ratios = now.map((each, bin) => (each !== null && start[bin] ? each / start[bin] : null));
  const [lowestRatio, highestRatio] = rangeOf([1.1, ...ratios], false);
  const ratioRange: [number, number] = [Math.max(lowestRatio, -LARGEST_RATIO), Math.min(highestRatio, LARGEST_RATIO)];
  const ratio = scaleOf(ratioRange, [RATIO_BOTTOM, RATIO_TOP], 2.4, false);

  const describe = (bin: number) =>
    `${formatEdge(edges[bin - 1] ?? 0)} to ${formatEdge(edges[bin] ?? 0)}: ` +
    `${formatContent(contents[bin])} against ${formatContent(reference[bin])}`;
  const outside = `Below: ${formatContent(contents[0])} · Above: ${formatContent(contents.at(-1))}`;

  function binAt(event: React.MouseEvent): number | null {
    const left = event.clientX - event.currentTarget.getBoundingClientRect().left;
    const bin = pixels.findIndex((pixel) => pixel > left);
    return bin > 0 ? bin : null;
  }

  function onKeyDown(event: React.KeyboardEvent): void {
    const step = KEY_STEPS[event.key];
    if (step) {
      event.preventDefault();
      setPointed(Math.min(bins, Math.max(1, (cursor ?? 1) + step)));
    } else if (event.key === 'Enter' && !(event.shiftKey || event.ctrlKey)) {
      onChoose?.(props.index, cursor ?? 1);
    }
  }

  return (
    <figure className="hepdeck-CutFigure" data-current={isCurrent}>
      <figcaption>
        <b title={plot.name}>{plot.name}</b>
        <small data-series="now">{nowName}</small>
        <small data-series="reference">{referenceName}</small>
        {band && <small data-series="band">Variations</small>}
      </figcaption>
      <div
        ref={box}
        role="slider"
        tabIndex={0}
        aria-label={`Bins of ${plot.name}${onChoose ? '. Enter lists the events of one.' : ''}`}
        aria-valuemin={1}
        aria-valuemax={bins}
        aria-valuenow={cursor ?? 1}
        aria-valuetext={describe(cursor ?? 1)}
        data-choosable={Boolean(onChoose)}
        onMouseMove={(event) => setPointed(binAt(event))}
        onMouseLeave={() => setPointed(null)}
        onFocus={() => setPointed(cursor ?? 1)}
        onBlur={() => setPointed(null)}
        onKeyDown={onKeyDown}
        onClick={(event) => {
          const bin = binAt(event);
          if (bin) {
            onChoose?.(props.index, bin);
          }
        }}
      >
        <svg width={width} height={HEIGHT} aria-hidden>
          <Ticks scale={y} right={width - RIGHT} />
          <Ticks scale={ratio} right={width - RIGHT} />
          <path data-series="reference" d={outline(pixels, start, y)} />
          {limits && <path data-series="band" d={limits.map((each) => outline(pixels, each, y)).join('')} />}
          <path data-series="now" d={outline(pixels, now, y)} />
          <path data-series="ratio" d={dashes(pixels, ratios, ratio, ratioRange)} />
          <path
            data-series="axes"
            d={`M${LEFT} ${TOP}V${BOTTOM}H${width - RIGHT}M${LEFT} ${RATIO_TOP}V${RATIO_BOTTOM}H${width - RIGHT}${x.ticks.map((tick) => `M${x.at(tick)} ${RATIO_BOTTOM}v4`).join('')}`}
          />
          {x.ticks.map((tick) => (
            <text key={tick} x={x.at(tick)} y={HEIGHT - 3} textAnchor="middle">
              {formatEdge(tick)}
            </text>
          ))}
          <text transform={`translate(14 ${(RATIO_TOP + RATIO_BOTTOM) / 2}) rotate(-90)`} textAnchor="middle">
            Ratio
          </text>
          <path data-series="marks" d={props.marks?.map((mark) => `M${x.at(mark)} ${TOP}V${BOTTOM}`).join('')} />
          {cursor !== null && (
            <rect
              data-series="cursor"
              x={pixels[cursor - 1]}
              y={TOP}
              width={Math.max(1.5, (pixels[cursor] ?? 0) - (pixels[cursor - 1] ?? 0))}
              height={RATIO_BOTTOM - TOP}
            />
          )}
        </svg>
      </div>
      <div className="hepdeck-CutFigure-foot">
        <small>{isCurrent ? (cursor === null ? outside : describe(cursor)) : 'Out of date'}</small>
        <span title={plot.x_title}>{plot.x_title}</span>
      </div>
    </figure>
  );
});

function Ticks({ scale, right }: { scale: Scale; right: number }): React.ReactNode {
  return scale.ticks.map((tick) => (
    <g key={tick} transform={`translate(0 ${scale.at(tick)})`}>
      <path data-series="grid" d={`M${LEFT} 0H${right}`} />
      <text x={LEFT - 5} dy="0.35em" textAnchor="end">
        {formatEdge(tick)}
      </text>
    </g>
  ));
}

function outline(pixels: number[], heights: (number | null)[], y: Scale): string {
  const steps = heights.map((height, bin) => `V${y.at(height ?? 0).toFixed(3)}H${pixels[bin + 1]?.toFixed(1) ?? 0}`);
  return `M${LEFT} ${y.at(0).toFixed(3)}${steps.join('')}V${y.at(0).toFixed(3)}`;
}

/** A bin gets no dash if its ratio is not defined, or is off the scale. */
function dashes(pixels: number[], ratios: (number | null)[], y: Scale, [low, high]: [number, number]): string {
  const drawn = ratios.map((ratio, bin) =>
    ratio === null || ratio < low || ratio > high ? '' : `M${pixels[bin] ?? 0} ${y.at(ratio)}H${pixels[bin + 1] ?? 0}`,
  );
  return drawn.join('');
}

function useWidth(): [React.RefObject<HTMLDivElement>, number] {
  const box = React.useRef<HTMLDivElement>(null);
  const [width, setWidth] = React.useState(300);
  React.useEffect(() => {
    // A cell that is out of view has no width.
    const observer = new ResizeObserver(([entry]) => entry?.contentRect.width && setWidth(entry.contentRect.width));
    if (box.current) {
      observer.observe(box.current);
    }
    return () => observer.disconnect();
  }, []);
  return [box, width];
}
