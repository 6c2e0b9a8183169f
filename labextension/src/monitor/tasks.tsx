import * as React from 'react';

import type { Period, Timeline } from '../activity/shapes';
import { barsOf, moved, nearest, spotOf, type Bar, type Spot } from '../activity/timeline';
import { Empty } from '../components/notices';
import { Pager } from '../components/pager';
import { Plot } from '../components/plot';
import { usePointer } from '../components/pointer';
import { formatCount } from '../format';
import { barsDesign, PAINTS, partsOf } from './bars';
import { BarDetails, Details, TaskDetails } from './details';
import { Heading, Key } from './heading';
import { usePicture, type PanelProps } from './scene';

const LANE_PIXELS = 6;
const AXIS_PIXELS = 30;

export function TasksPanel({ scene }: PanelProps): React.ReactNode {
  const [first, setFirst] = React.useState(0);
  const picture = usePicture(
    scene,
    React.useMemo(() => ({ first_lane: first }), [first]),
  );
  const timeline = picture?.timeline;
  if (!timeline) {
    return null;
  }
  return timeline.done + timeline.running + timeline.failed ? (
    <Lanes scene={scene} timeline={timeline} period={picture.period} onTurn={setFirst} />
  ) : (
    <Empty>No tasks in this period.</Empty>
  );
}

function Lanes(
  props: PanelProps & { timeline: Timeline; period: Period; onTurn: (first: number) => void },
): React.ReactElement {
  const { scene, timeline, period } = props;
  const { done, running, failed, last_failed } = timeline;
  // A number is the serial of a task whose lane may be on another page.
  const [chosen, choose] = React.useState<Spot | number | null>(null);
  const [pointer, point] = usePointer();
  const [design] = React.useState(barsDesign);
  const keys = React.useRef<HTMLDivElement>(null);

  const lanes = barsOf(timeline, period);
  const bars = lanes.flat();
  const workers = timeline.lanes.map(({ worker }) => worker);
  // A short task is thinner than the mouse can aim.
  const reach = (period.stop - period.start) / 100;
  const atSpot = ({ worker, time }: Spot) => nearest(lanes[workers.indexOf(worker)], time, reach);
  const selected = chosen && typeof chosen === 'object' ? atSpot(chosen) : bars.find(({ serial }) => serial === chosen);
  const pointed = pointer && nearest(lanes[Math.floor(pointer.value)], pointer.time, reach);
  React.useLayoutEffect(() => design.show({ workers, bars, selected }));

  function zoom({ start, stop }: Bar): void {
    const margin = Math.max((stop - start) / 2, 0.01);
    scene.focus.zoomTo({ start: start - margin, stop: stop + margin });
  }

  function close(): void {
    choose(null);
    keys.current?.focus();
  }

  function onKeyDown(event: React.KeyboardEvent): void {
    const next = moved(lanes, selected, event.key);
    if (next) {
      choose(spotOf(next));
    } else if (event.key === 'Enter' && selected) {
      zoom(selected);
    } else if (event.key === 'Escape') {
      choose(null);
      scene.focus.change({ zoom: null });
    } else {
      return;
    }
    event.preventDefault();
  }

  const paints = new Set<string>(bars.flatMap((bar) => partsOf(bar).map(([paint]) => paint)));
  return (
    <div className="hepdeck-Monitor-columns">
      <section className="hepdeck-Monitor-charts">
        <Heading title={`${formatCount(done)} done${running ? `, ${formatCount(running)} running` : ''}`}>
          {failed > 0 && (
            <button className="hepdeck-Link" title="Show the last that failed" onClick={() => choose(last_failed)}>
              {formatCount(failed)} failed
            </button>
          )}
          <Pager noun="workers" page={timeline} onTurn={props.onTurn} />
        </Heading>
        <div
          ref={keys}
          className="hepdeck-Timeline"
          role="application"
          aria-label="Timeline. Arrow keys choose a task, Enter zooms in, and Escape zooms out."
          tabIndex={0}
          style={{
            minHeight: Math.max(workers.length, 7) * LANE_PIXELS + AXIS_PIXELS,
            cursor: pointed ? 'pointer' : undefined,
          }}
          onKeyDown={onKeyDown}
          onClick={() => choose(pointed ? spotOf(pointed) : null)}
        >
          <Plot
            design={design}
            data={[
              [period.start, period.stop],
              [null, null],
            ]}
            period={period}
            top={workers.length}
            label="Tasks of each worker against time"
            onPoint={point}
            onZoom={scene.focus.zoomTo}
          />
        </div>
        <div className="hepdeck-Legend">
          {Object.entries(PAINTS)
            .filter(([paint]) => paints.has(paint))
            .map(([paint, { label, color }]) => (
              <Key key={paint} color={color}>
                {label}
              </Key>
            ))}
        </div>
      </section>
      {typeof chosen === 'number' ? (
        <Details onClose={close}>
          <TaskDetails scene={scene} serial={chosen} />
        </Details>
      ) : (
        selected && (
          <Details onClose={close}>
            <BarDetails scene={scene} bar={selected} doing={timeline.lanes[selected.lane]?.doing} onZoom={zoom} />
          </Details>
        )
      )}
    </div>
  );
}
