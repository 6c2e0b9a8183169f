import * as React from 'react';

import type { Histogram, Histogram2D, Titles } from '../api/shapes';
import { Drawing, type Paint } from './drawing';
import { formatAmount, formatMean } from './numbers';

export function HistogramFigure(props: {
  histogram: Histogram;
  titles: Titles;
  logarithmic: boolean;
}): React.ReactElement {
  const { histogram, titles, logarithmic } = props;
  const { bins, low, high, mean, std_dev: deviation } = histogram;
  const paint = React.useCallback<Paint>(
    (painter, element) => painter.paintHistogram(element, histogram, logarithmic),
    [histogram, logarithmic],
  );
  const facts = {
    'In range': formatAmount(sum(histogram.counts)),
    Below: formatAmount(histogram.underflow),
    Above: formatAmount(histogram.overflow),
    ...(histogram.nan !== 0 && { 'Not a number': formatAmount(histogram.nan) }),
    'Mean in range': mean === null ? '–' : formatMean(mean, low, high),
    'Std dev in range': deviation === null ? '–' : formatAmount(deviation),
  };
  return (
    <figure className="hepdeck-Figure">
      <Drawing
        kind="histogram"
        label={`Histogram of ${titles.x}, in ${bins} bins from ${low} to ${high}`}
        frame={[logarithmic, bins, low, high, Boolean(histogram.variances), histogram.counts.some(Boolean)].join()}
        paint={paint}
      />
      <Caption titles={titles}>
        <Facts facts={facts} />
      </Caption>
    </figure>
  );
}

export function MapFigure(props: { histogram: Histogram2D; titles: Titles; logarithmic: boolean }): React.ReactElement {
  const { histogram, titles, logarithmic } = props;
  const { x, y, values } = histogram;
  const paint = React.useCallback<Paint>(
    (painter, element) => painter.paintMap(element, histogram, logarithmic),
    [histogram, logarithmic],
  );
  const isInside = (cell: number) => {
    const [column, row] = [cell % (x.bins + 2), Math.floor(cell / (x.bins + 2))];
    return column > 0 && column <= x.bins && row > 0 && row <= y.bins;
  };
  const facts = {
    'In range': formatAmount(sum(values.filter((_, cell) => isInside(cell)))),
    'Outside, or not a number': formatAmount(sum(values.filter((_, cell) => !isInside(cell)))),
  };
  return (
    <figure className="hepdeck-Figure">
      <Drawing
        kind="histogram"
        label={`Histogram of ${titles.y} against ${titles.x}, in ${y.bins} by ${x.bins} bins`}
        side={titles.y}
        frame={JSON.stringify([logarithmic, x, y, values.some(Boolean)])}
        paint={paint}
      />
      <Caption titles={titles}>
        <Facts facts={facts} />
      </Caption>
    </figure>
  );
}

/** The title of the x axis, with the filter and the weight. */
export function Caption({ titles, children }: React.PropsWithChildren<{ titles: Titles }>): React.ReactElement {
  return (
    <figcaption>
      <code>{`${titles.x}   ${titles.above}`.trimEnd()}</code>
      {children}
    </figcaption>
  );
}

function Facts({ facts }: { facts: Record<string, string> }): React.ReactElement {
  return (
    <dl>
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
