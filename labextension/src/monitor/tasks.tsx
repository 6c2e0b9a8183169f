import * as React from 'react';

import { timelineOf, type Bar, type Look, type Timeline } from '../activity/timeline';
import { Empty } from '../components/notices';
import { Plot, type Pointer } from '../components/plot';
import { usePointer } from '../components/pointer';
import { formatBytes, formatCount, formatSeconds } from '../format';
import { barsDesign, LOOKS } from './bars';
import { Key, View, type ViewProps } from './view';

export function TasksView({ history, period }: ViewProps): React.ReactElement {
  const timeline = React.useMemo(() => timelineOf(history, period), [history, period]);
  const count = (look: Look) => timeline.bars.filter((bar) => bar.look === look).length;
  const [running, failed] = [count('running'), count('failed')];
  const summary = [
    `${formatCount(timeline.bars.length - running - failed)} done`,
    ...(running ? [`${formatCount(running)} running`] : []),
    ...(failed ? [`${formatCount(failed)} failed`] : []),
  ];
  return (
    <View title="Tasks" summary={timeline.bars.length > 0 && summary.join(', ')}>
      {timeline.bars.length ? <Bars timeline={timeline} period={period} /> : <Empty>No tasks in this period.</Empty>}
    </View>
  );
}

function Bars({ timeline, period }: { timeline: Timeline; period: ViewProps['period'] }): React.ReactElement {
  const [pointer, point] = usePointer();
  const [drawing] = React.useState(() => barsDesign(timeline));
  React.useLayoutEffect(() => drawing.show(timeline), [drawing, timeline]);
  const pointed = pointer && barAt(timeline, pointer, period.stop - period.start);
  const looks = new Set<string>(timeline.bars.map((bar) => bar.look));
  return (
    <>
      <Plot
        design={drawing}
        data={[
          [period.start, period.stop],
          [null, null],
        ]}
        period={period}
        top={timeline.lanes.length}
        label="Tasks of each worker against time"
        onPoint={point}
      />
      <div className="hepdeck-Legend">
        {pointed ? (
          <Key color={LOOKS[pointed.look].color}>{describe(pointed)}</Key>
        ) : (
          Object.entries(LOOKS)
            .filter(([look]) => looks.has(look))
            .map(([look, { label, color }]) => (
              <Key key={look} color={color}>
                {label}
              </Key>
            ))
        )}
      </div>
    </>
  );
}

function barAt({ bars }: Timeline, { time, value }: Pointer, shownSeconds: number): Bar | undefined {
  const inLane = bars.filter((bar) => bar.lane === Math.floor(value));
  const within = (slack: number) => inLane.findLast((bar) => bar.start - slack <= time && time <= bar.stop + slack);
  // A short task is thinner than the mouse can aim.
  return within(0) ?? within(shownSeconds / 200);
}

function describe({ task, start, stop }: Bar): string {
  const took = formatSeconds(stop - start);
  if (typeof task === 'string') {
    return `${task}: ${took} so far`;
  }
  const what = [task.label ?? task.kind, task.url?.split('/').at(-1)].filter(Boolean).join(' of ');
  if (task.error !== null) {
    return `${what}: ${task.error}`;
  }
  const bytes = `${formatBytes(task.bytes_from_cache)} from cache, ${formatBytes(task.bytes_from_origin)} from origin`;
  return task.kind !== 'merge' ? `${what}: ${took}, ${bytes}` : `${what}: ${took}`;
}
