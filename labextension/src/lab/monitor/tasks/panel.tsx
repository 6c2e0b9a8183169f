import * as React from 'react';

import { Empty } from '../../../shared/components/notices';
import { Pager } from '../../../shared/components/pager';
import { TimeChart, usePointer } from '../../../shared/components/time-chart';
import { formatCount } from '../../../shared/format';
import type { Period, Timeline } from '../../api/shapes';
import { useIsGone, usePanelData, type PanelProps } from '../context';
import { LegendItem, SectionHeading } from '../heading';
import { barsConfig, SEGMENTS, segmentsOf } from './bars';
import { BarDetails, Details, TaskDetails } from './details';
import { barAfterKey, barsOf, cutOff, nearestBar, positionOf, type Bar, type Position } from './timeline';

const LANE_PIXELS = 6;
const AXIS_PIXELS = 30;

export function TasksPanel({ context }: PanelProps): React.ReactNode {
  const [first, setFirst] = React.useState(0);
  const data = usePanelData(
    context,
    React.useMemo(() => ({ first_lane: first }), [first]),
  );
  const isGone = useIsGone(context);
  if (!data?.timeline) {
    return null;
  }
  const timeline = isGone ? cutOff(data.timeline) : data.timeline;
  return timeline.done + timeline.running + timeline.failed + timeline.cancelled ? (
    <Lanes context={context} timeline={timeline} period={data.period} onTurn={setFirst} />
  ) : (
    <Empty>No tasks in this period.</Empty>
  );
}

function Lanes(
  props: PanelProps & { timeline: Timeline; period: Period; onTurn: (first: number) => void },
): React.ReactElement {
  const { context, timeline, period } = props;
  const { done, running, cancelled, failed, last_failed } = timeline;
  // A number is the serial of a task whose lane may be on another page.
  const [chosen, choose] = React.useState<Position | number | null>(null);
  const [pointer, point] = usePointer();
  const [config] = React.useState(barsConfig);
  const keys = React.useRef<HTMLDivElement>(null);

  const lanes = barsOf(timeline, period);
  const bars = lanes.flat();
  const workers = timeline.lanes.map(({ worker }) => worker);
  // A short task's bar is too thin to hit exactly with the mouse.
  const tolerance = (period.stop - period.start) / 100;
  const barAt = ({ worker, time }: Position) => nearestBar(lanes[workers.indexOf(worker)], time, tolerance);
  const selected = chosen && typeof chosen === 'object' ? barAt(chosen) : bars.find(({ serial }) => serial === chosen);
  const pointed = pointer && nearestBar(lanes[Math.floor(pointer.value)], pointer.time, tolerance);
  React.useLayoutEffect(() => config.show({ workers, bars, selected }));

  function zoom({ start, stop }: Bar): void {
    const margin = Math.max((stop - start) / 2, 0.01);
    context.selection.zoomTo({ start: start - margin, stop: stop + margin });
  }

  function close(): void {
    choose(null);
    keys.current?.focus();
  }

  function onKeyDown(event: React.KeyboardEvent): void {
    const next = barAfterKey(lanes, selected, event.key);
    if (next) {
      choose(positionOf(next));
    } else if (event.key === 'Enter' && selected) {
      zoom(selected);
    } else if (event.key === 'Escape') {
      choose(null);
      context.selection.change({ zoom: null });
    } else {
      return;
    }
    event.preventDefault();
  }

  const counts = [
    `${formatCount(done)} done`,
    running && `${formatCount(running)} running`,
    cancelled && `${formatCount(cancelled)} cut off`,
  ];
  const segments = new Set<string>(bars.flatMap((bar) => segmentsOf(bar).map(([segment]) => segment)));
  return (
    <div className="hepdeck-Monitor-columns">
      <section className="hepdeck-Monitor-charts">
        <SectionHeading title={counts.filter(Boolean).join(', ')}>
          {failed > 0 && (
            <button className="hepdeck-Link" title="Show the last that failed" onClick={() => choose(last_failed)}>
              {formatCount(failed)} failed
            </button>
          )}
          <Pager noun="workers" page={timeline} onTurn={props.onTurn} />
        </SectionHeading>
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
          onClick={() => choose(pointed ? positionOf(pointed) : null)}
        >
          <TimeChart
            config={config}
            data={[
              [period.start, period.stop],
              [null, null],
            ]}
            period={period}
            top={workers.length}
            label="Tasks of each worker against time"
            onPoint={point}
            onZoom={context.selection.zoomTo}
          />
        </div>
        <div className="hepdeck-Legend">
          {Object.entries(SEGMENTS)
            .filter(([segment]) => segments.has(segment))
            .map(([segment, { label, color }]) => (
              <LegendItem key={segment} color={color}>
                {label}
              </LegendItem>
            ))}
        </div>
      </section>
      {typeof chosen === 'number' ? (
        <Details onClose={close}>
          <TaskDetails context={context} serial={chosen} />
        </Details>
      ) : (
        selected && (
          <Details onClose={close}>
            <BarDetails context={context} bar={selected} doing={timeline.lanes[selected.lane]?.doing} onZoom={zoom} />
          </Details>
        )
      )}
    </div>
  );
}
