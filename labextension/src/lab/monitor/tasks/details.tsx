/** The details of the timeline's selected bar. */

import { Button, closeIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Failure, Loading } from '../../../shared/components/notices';
import { counted, formatBytes, formatClock, formatCount, formatShortSeconds } from '../../../shared/format';
import { useFetched } from '../../../shared/hooks/fetched';
import type { TaskRecord } from '../../api/shapes';
import type { PanelProps } from '../context';
import type { Bar } from './timeline';

export function Details({ onClose, children }: React.PropsWithChildren<{ onClose: () => void }>): React.ReactElement {
  return (
    <section className="hepdeck-Details" aria-label="Chosen task" aria-live="polite" tabIndex={0}>
      <Button minimal aria-label="Close" onClick={onClose}>
        <closeIcon.react tag="span" />
      </Button>
      {children}
    </section>
  );
}

export function BarDetails(
  props: PanelProps & { bar: Bar; doing: string | null | undefined; onZoom: (bar: Bar) => void },
): React.ReactElement {
  const { bar } = props;
  const took = formatShortSeconds(bar.stop - bar.start);
  if (bar.serial < 0) {
    const title = bar.kind === 'running' ? 'Running' : 'Cut off as the cluster ended';
    return <Facts title={title} facts={{ Task: props.doing, Worker: bar.worker, 'So far': took }} />;
  }
  if (bar.tasks === 1) {
    return <TaskDetails context={props.context} serial={bar.serial} />;
  }
  const facts = { Worker: bar.worker, Started: formatClock(bar.start), Time: took };
  return (
    <>
      <Facts title={counted(bar.tasks, 'task')} facts={facts} />
      <Button className="hepdeck-Button" onClick={() => props.onZoom(bar)}>
        Zoom in
      </Button>
    </>
  );
}

export function TaskDetails({
  context: { client, selection },
  serial,
}: PanelProps & { serial: number }): React.ReactElement {
  const { value: task, failure } = useFetched(
    React.useCallback(() => client.task(selection.get().cluster ?? '', serial), [client, selection, serial]),
  );
  if (!task) {
    return failure ? <Failure>{failure}</Failure> : <Loading>Fetching the task…</Loading>;
  }
  if (task.cancelled) {
    const time = `${formatShortSeconds(task.seconds)} from ${formatClock(task.started)}`;
    return <Facts title="Cut off as its run ended" facts={{ Task: task.label, Worker: task.worker, Time: time }} />;
  }
  return (
    <Facts title={`${task.label ?? task.id} on ${task.worker}`} facts={factsOf(task)}>
      {task.error !== null && (
        <Failure>
          <pre tabIndex={0}>{task.error}</pre>
        </Failure>
      )}
    </Facts>
  );
}

function factsOf(task: TaskRecord): Record<string, string | null | false> {
  const reads = task.kind !== 'merge';
  return {
    File: task.url,
    Entries: task.stop > task.start && `${formatCount(task.start)} to ${formatCount(task.stop)}`,
    Time: `${formatShortSeconds(task.seconds)} from ${formatClock(task.started)}`,
    Open: task.open_seconds > 0 && formatShortSeconds(task.open_seconds),
    Compile: task.compile_seconds > 0 && formatShortSeconds(task.compile_seconds),
    CPU: formatShortSeconds(task.cpu_seconds),
    Memory: task.memory > 0 && formatBytes(task.memory),
    'From cache': reads && formatBytes(task.bytes_from_cache),
    'From origin': reads && formatBytes(task.bytes_from_origin),
    Reused: task.reused && { results: 'Stored results', skim: 'Stored columns' }[task.reused],
    Kept: task.wrote_skim && 'Columns',
    'Event loop': task.loop && { generated: 'Generated', rdataframe: "RDataFrame's" }[task.loop],
    'Why that loop': task.loop_note,
    Note: task.reuse_note,
  };
}

function Facts(
  props: React.PropsWithChildren<{ title: string; facts: Record<string, string | null | undefined | false> }>,
): React.ReactElement {
  return (
    <>
      <h3>{props.title}</h3>
      {props.children}
      <dl>
        {Object.entries(props.facts).map(
          ([name, fact]) =>
            fact && (
              <React.Fragment key={name}>
                <dt>{name}</dt>
                <dd>{fact}</dd>
              </React.Fragment>
            ),
        )}
      </dl>
    </>
  );
}
