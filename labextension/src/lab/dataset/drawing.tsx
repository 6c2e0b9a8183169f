import * as React from 'react';

import { Failure } from '../../shared/components/notices';
import { messageOf } from '../../shared/errors';
import { useDebounced } from '../../shared/hooks/debounced';
import type * as Painter from './painter';

export type Paint = (painter: typeof Painter, element: HTMLElement) => Promise<void>;

// JSROOT draws in several steps, with margins that are global, so all drawings wait in one queue.
let queue = Promise.resolve();

/** A box that JSROOT draws in. The user's zoom is kept while `frame` and the box's size are unchanged. */
export function Drawing(props: {
  kind: 'histogram' | 'stack' | 'ratio';
  label: string;
  /** The title of the y axis. */
  side?: string;
  frame?: string;
  paint: Paint;
}): React.ReactElement {
  const { frame, paint } = props;
  const box = React.useRef<HTMLDivElement>(null);
  const drawn = React.useRef('');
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
    queue = queue
      .then(async () => {
        const painter = await import('./painter');
        if (!isCurrent || !size || !element?.clientWidth) {
          return;
        }
        if (drawn.current !== [size, frame].join()) {
          painter.clear(element);
        }
        drawn.current = '';
        await paint(painter, element);
        drawn.current = [size, frame].join();
        setFailure(null);
      })
      .catch((error: unknown) => setFailure(`The histogram cannot be drawn. Reload the page. (${messageOf(error)})`));
    return () => {
      isCurrent = false;
    };
  }, [frame, paint, size]);

  return (
    <>
      {failure && <Failure>{failure}</Failure>}
      <div className="hepdeck-Figure-box" data-kind={props.kind} role="img" aria-label={props.label}>
        {props.side && <span>{props.side}</span>}
        <div>
          <div ref={box} />
        </div>
      </div>
    </>
  );
}
