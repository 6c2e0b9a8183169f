import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Checkbox } from '../../shared/components/fields';
import { ActionFailure, Retry, Warning, Warnings } from '../../shared/components/notices';
import { State, type Tone } from '../../shared/components/state';
import { useAction } from '../../shared/hooks/action';
import { CutFlowSection } from './cut-flow';
import { CutList } from './cut-list';
import { EventsSection } from './events';
import { NMinusOneSection } from './n-minus-one';
import { CutFigure } from './figure';
import { spansDecades } from './scales';
import { currentAnswer, type CutSession, type CutState } from './session';

const LEGEND = ['Now', 'At the start'] as const;

/** Live cuts, with their plots and their cut flow. */
export function CutsView(props: {
  session: CutSession;
  isStopped: boolean;
  /** What to do if the cluster has stopped. */
  howToRestart: string;
  onCopy: ((code: string) => Promise<void> | void) | null;
}): React.ReactElement {
  const { session, isStopped, onCopy } = props;
  const { outline } = session.view;
  const state = React.useSyncExternalStore(session.subscribe, session.get);
  const { settings, results, progress, unavailable, bin } = state;
  // What has failed for want of the cluster is asked again once that is back.
  const wasStopped = React.useRef(isStopped);
  React.useEffect(() => {
    if (wasStopped.current && !isStopped) {
      session.retry();
    }
    wasStopped.current = isStopped;
  }, [session, isStopped]);
  const [logarithmic, setLogarithmic] = React.useState(() => results?.plots.some(spansDecades) ?? false);
  const action = useAction();
  const answer = currentAnswer(state, 'plots');
  const isCurrent = Boolean(answer?.results);
  const code = answer?.code;
  const isChanged = settings.off.length + Object.keys(settings.values).length > 0;
  const openBin = React.useCallback((plot: number, bin: number) => session.setBin(plot, bin), [session]);

  return (
    <div className="hepdeck-Cuts" role="group" aria-label="Live cuts" onKeyDown={keepFromNotebook}>
      <div className="hepdeck-Cuts-bar">
        <span role="status">
          <State {...statusOf(state)} />
          {progress && <small>{progress.text}</small>}
        </span>
        {progress?.cancel && <ActionButton onClick={() => action.run(() => progress.cancel?.())}>Cancel</ActionButton>}
        <Checkbox title="Log scale" value={logarithmic} onChange={setLogarithmic} />
        <ActionButton
          disabled={!isChanged || unavailable !== null}
          title="Put all cuts back as they were booked"
          onClick={() => session.setSettings({ values: {}, off: [] })}
        >
          Reset
        </ActionButton>
        {onCopy && (
          <ActionButton disabled={!code} onClick={() => action.run(() => onCopy(outline.preamble + (code ?? '')))}>
            Copy to notebook
          </ActionButton>
        )}
      </div>
      <ActionFailure action={action} />
      {unavailable && <Warning>{unavailable}</Warning>}
      {!unavailable && isStopped && (
        <Warning>
          The cluster &quot;{outline.cluster}&quot; is not running. {props.howToRestart}
        </Warning>
      )}
      <div className="hepdeck-Cuts-body">
        <CutList session={session} state={state} />
        <div className="hepdeck-Cuts-results">
          {answer?.failure && !unavailable && !isStopped && (
            <Retry failure={answer.failure} onRetry={() => session.retry()} />
          )}
          <Warnings texts={results?.cut_flow.notes} />
          <div className="hepdeck-Cuts-plots">
            {results?.plots.map((plot, index) => (
              <CutFigure
                key={plot.name}
                plot={plot}
                index={index}
                legend={LEGEND}
                isCurrent={isCurrent}
                logarithmic={logarithmic}
                chosen={bin?.plot === index ? bin.bin : null}
                onChoose={isCurrent && !unavailable ? openBin : null}
              />
            ))}
            <NMinusOneSection session={session} state={state} logarithmic={logarithmic} />
          </div>
          <EventsSection session={session} state={state} />
          {results && <CutFlowSection results={results} isCurrent={isCurrent} />}
        </div>
      </div>
    </div>
  );
}

function statusOf(state: CutState): { state: string; tone: Tone } {
  const answer = currentAnswer(state, 'plots');
  if (answer?.results) {
    return state.unavailable ? { state: 'saved picture', tone: 'quiet' } : { state: 'up to date', tone: 'good' };
  }
  return (answer ?? state.unavailable) ? { state: 'out of date', tone: 'bad' } : { state: 'updating', tone: 'busy' };
}

/** A notebook takes Enter, arrows and letters for its commands. It still gets those that save or run. */
function keepFromNotebook(event: React.KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === 'Enter'))) {
    event.stopPropagation();
  }
}
