import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { submitHandler } from '../../shared/components/fields';
import { Empty, Loading, Retry } from '../../shared/components/notices';
import { counted } from '../../shared/format';
import { useLastValue } from '../../shared/hooks/last-value';
import { formatEdge } from './numbers';
import { currentAnswer, type CutSession, type CutState } from './session';
import type { BinEvents } from './shapes';

/** The first events of the chosen bin. */
export function EventsSection({ session, state }: { session: CutSession; state: CutState }): React.ReactNode {
  const { bin } = state;
  const answer = currentAnswer(state, 'events');
  const events = answer?.events ?? null;
  const last = useLastValue(events);
  const [typed, setTyped] = React.useState('');
  const list = React.useId();
  const section = React.useRef<HTMLElement>(null);
  React.useEffect(() => {
    section.current?.scrollIntoView({ block: 'nearest' });
  }, [bin, events]);
  const plot = bin && state.results?.plots[bin.plot];
  if (!bin || !plot) {
    return null;
  }

  // A column that the answer has refused is not kept.
  const columns = (answer?.failure ? last?.columns : bin.columns) ?? events?.columns ?? [];
  const choose = (columns: string[]) => session.choose({ bin: { ...bin, columns } });
  const add = () => {
    choose([...columns, ...typed.split(/[\s,]+/).filter(Boolean)]);
    setTyped('');
  };
  const [low = '', high = ''] = plot.edges.slice(bin.bin - 1, bin.bin + 1).map((edge) => formatEdge(edge));
  return (
    <section ref={section} aria-label="Events" className="hepdeck-Events">
      <form className="hepdeck-Cuts-bar" onSubmit={submitHandler(add)}>
        <h4>
          Events of {plot.name} from {low} to {high}
        </h4>
        <input
          data-code
          required
          aria-label="Column to add"
          placeholder="Add a column"
          list={list}
          spellCheck={false}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <datalist id={list}>
          {last?.available.map((column) => (
            <option key={column} value={column} />
          ))}
        </datalist>
        <ActionButton onClick={() => session.choose({ bin: null })}>Close</ActionButton>
      </form>
      {answer?.failure && <Retry failure={answer.failure} onRetry={() => session.retry()} />}
      {!answer && !state.unavailable && <Loading>Finding the events…</Loading>}
      {events?.count === 0 && <Empty>No event is in this bin. Click another.</Empty>}
      {events && events.count > 0 && (
        <EventTable events={events} onRemove={(column) => choose(columns.filter((each) => each !== column))} />
      )}
    </section>
  );
}

function EventTable({
  events,
  onRemove,
}: {
  events: BinEvents;
  onRemove: (column: string) => void;
}): React.ReactElement {
  const { count, columns, rows } = events;
  return (
    <>
      <div className="hepdeck-Cuts-table" role="group" aria-label="The first events" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th>File</th>
              <th>Entry</th>
              {columns.map((column) => (
                <th key={column}>
                  <button
                    type="button"
                    className="hepdeck-Dismiss"
                    aria-label={`Remove ${column}`}
                    title="Remove this column"
                    onClick={() => onRemove(column)}
                  />
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([file, entry, values], row) => (
              <tr key={row}>
                <td title={file}>
                  <div className="hepdeck-Location">
                    <bdi>{file}</bdi>
                  </div>
                </td>
                <td>{entry}</td>
                {values.map((value, index) => (
                  <td key={index}>{value}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <small>
        {rows.length < count && `The first ${rows.length} of `}
        {counted(count, 'event')}
      </small>
    </>
  );
}
