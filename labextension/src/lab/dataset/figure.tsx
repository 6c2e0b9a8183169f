import * as React from 'react';

import { Failure } from '../../shared/components/notices';
import { messageOf } from '../../shared/errors';
import { formatCount } from '../../shared/format';
import { useDebounced } from '../../shared/hooks/debounced';
import type { Histogram } from '../api/shapes';

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 5 });

/** A histogram, with `caption` as the title of its x axis. */
export function HistogramFigure(props: {
  histogram: Histogram;
  caption: string;
  logarithmic: boolean;
}): React.ReactElement {
  const { histogram, caption, logarithmic } = props;
  const box = React.useRef<HTMLDivElement>(null);
  const painting = React.useRef(Promise.resolve(''));
  const [measured, setMeasured] = React.useState('');
  const size = useDebounced(measured, 60);
  const [failure, setFailure] = React.useState<string | null>(null);

  React.useEffect(() => {
    const element = box.current;
    if (!element) {
      return;
    }
    const observer = new ResizeObserver(() => setMeasured(`${element.clientWidth}×${element.clientHeight}`));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  React.useEffect(() => {
    const element = box.current;
    let isCurrent = true;
    // Drawings are queued, since JSROOT draws in several steps. It keeps the user's zoom while `frame` is unchanged.
    const frame = [size, logarithmic, histogram.bins, histogram.low, histogram.high].join();
    painting.current = painting.current
      .then(async (before) => {
        const { paint, clear } = await import('./painter');
        if (!isCurrent || !size || !element?.clientWidth) {
          return before;
        }
        if (frame !== before) {
          clear(element);
        }
        await paint(element, histogram, logarithmic);
        setFailure(null);
        return frame;
      })
      .catch((error: unknown) => {
        setFailure(`The histogram cannot be drawn. Reload the page. (${messageOf(error)})`);
        return '';
      });
    return () => {
      isCurrent = false;
    };
  }, [histogram, logarithmic, size]);

  const inside = histogram.counts.reduce((sum, count) => sum + count, 0);
  const facts = {
    'In range': formatCount(inside),
    Below: formatCount(histogram.underflow),
    Above: formatCount(histogram.overflow),
    ...(histogram.nan > 0 && { 'Not a number': formatCount(histogram.nan) }),
    'Mean in range': histogram.mean === null ? '–' : digits.format(histogram.mean),
    'Std dev in range': histogram.std_dev === null ? '–' : digits.format(histogram.std_dev),
  };
  const label = `Histogram of ${caption}, in ${histogram.bins} bins from ${histogram.low} to ${histogram.high}`;
  return (
    <figure className="hepdeck-Figure">
      {failure && <Failure>{failure}</Failure>}
      <div className="hepdeck-Figure-box" role="img" aria-label={label}>
        <div ref={box} />
      </div>
      <figcaption>
        <code>{caption}</code>
        <dl>
          {Object.entries(facts).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      </figcaption>
    </figure>
  );
}
