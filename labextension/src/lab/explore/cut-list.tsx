import * as React from 'react';

import { Empty } from '../../shared/components/notices';
import { parseNumber } from './numbers';
import type { CutSession, CutState } from './session';
import type { Cut, Threshold } from './shapes';

interface Props {
  readonly session: CutSession;
  readonly state: CutState;
}

const SIGNS: Record<string, string> = { '<=': '≤', '>=': '≥', '==': '=', '!=': '≠' };

/** A switch for each filter, and a slider and a field for each threshold. */
export function CutList(props: Props): React.ReactElement {
  const { cuts } = props.session.view.outline;
  return (
    <fieldset className="hepdeck-CutList" aria-label="Cuts" disabled={props.state.unavailable !== null}>
      {cuts.map((cut) => (
        <CutControls key={cut.id} {...props} cut={cut} />
      ))}
      {!cuts.length && <Empty>These histograms have no cuts. Add a Filter, such as pt &gt; 25.</Empty>}
    </fieldset>
  );
}

function CutControls(props: Props & { cut: Cut }): React.ReactElement {
  const { session, state, cut } = props;
  const isOff = state.settings.off.includes(cut.id);
  const title = cut.name || codeNow(cut, state);
  return (
    <div className="hepdeck-Cut" role="group" aria-label={title} data-off={isOff}>
      <div className="hepdeck-Cut-head">
        {cut.is_filter ? (
          <label title={codeNow(cut, state)}>
            <input
              type="checkbox"
              role="switch"
              checked={!isOff}
              onChange={(event) => session.setApplied(cut.id, event.target.checked)}
            />
            {cut.name ? <b>{title}</b> : <code>{title}</code>}
          </label>
        ) : (
          <span title={codeNow(cut, state)}>
            <small>Define</small> <b>{title}</b>
          </span>
        )}
        {cut.is_filter && !cut.thresholds.some((each) => each.has_n_minus_one) && (
          <NMinusOneButton {...props} threshold={null} subject={title} />
        )}
      </div>
      {cut.only_for.length > 0 && <small>Only for {cut.only_for.join(', ')}</small>}
      {cut.thresholds.map((threshold) => (
        <ThresholdControls key={threshold.id} {...props} threshold={threshold} isOff={isOff} />
      ))}
    </div>
  );
}

/** Return the cut's code with the thresholds that are now set. */
export function codeNow(cut: Cut, { settings }: CutState): string {
  // The places count characters as Python does.
  const characters = Array.from(cut.code);
  for (const { id, place } of [...cut.thresholds].reverse()) {
    const value = settings.values[id];
    if (value !== undefined) {
      characters.splice(place[0], place[1] - place[0], String(value));
    }
  }
  return characters.join('');
}

function ThresholdControls(props: Props & { cut: Cut; threshold: Threshold; isOff: boolean }): React.ReactElement {
  const { session, state, threshold, isOff } = props;
  const { id, start, step, quantity } = threshold;
  const value = state.settings.values[id] ?? start;
  const sign = SIGNS[threshold.comparison] ?? threshold.comparison;
  const name = `${quantity} ${sign}`;
  // A typed value widens the slider for good, so that its scale does not change under the pointer.
  const [range, setRange] = React.useState({ min: threshold.low, max: threshold.high });
  if (value < range.min || value > range.max) {
    const onGrid = (round: (steps: number) => number) => Number((round(value / step) * step).toPrecision(15));
    setRange({
      min: Math.min(range.min, onGrid(Math.floor), value),
      max: Math.max(range.max, onGrid(Math.ceil), value),
    });
  }
  const [draft, setDraft] = React.useState<string | null>(null);
  const typed = draft === null ? value : parseNumber(draft);

  function set(next: number): void {
    setDraft(null);
    if (next !== value) {
      session.setValue(id, next === start ? null : next);
    }
  }

  return (
    <div className="hepdeck-Threshold" data-changed={value !== start}>
      <code title={quantity}>{quantity}</code>
      <span>{sign}</span>
      <input
        aria-label={name}
        aria-invalid={typed === null}
        title={`Booked as ${start}`}
        inputMode="decimal"
        spellCheck={false}
        disabled={isOff}
        value={draft ?? String(value)}
        onChange={(event) => setDraft(event.target.value)}
        onBlur={() => set(typed ?? value)}
        onKeyDown={({ key }) => {
          if (key === 'Escape' || (key === 'Enter' && typed !== null)) {
            set(key === 'Enter' ? (typed ?? value) : value);
          }
        }}
      />
      <div>
        <input
          type="range"
          aria-label={name}
          disabled={isOff}
          {...range}
          step={step}
          value={value}
          onChange={(event) => set(event.target.valueAsNumber)}
        />
        {threshold.has_n_minus_one && <NMinusOneButton {...props} threshold={id} subject={name} />}
      </div>
      {typed !== value && (
        <small role="status">
          {typed === null ? 'Type a number, such as 2.5 or -1e3.' : 'Press Enter to apply it.'}
        </small>
      )}
    </div>
  );
}

function NMinusOneButton(props: Props & { cut: Cut; threshold: number | null; subject: string }): React.ReactElement {
  const { session, state, cut, threshold } = props;
  const isShown = state.nMinusOne?.cut === cut.id && state.nMinusOne.threshold === threshold;
  return (
    <button
      type="button"
      className="hepdeck-NMinusOneButton"
      aria-label={`N−1 plot of ${props.subject}`}
      aria-pressed={isShown}
      title="Plot with all cuts but this one"
      onClick={() => session.choose({ nMinusOne: isShown ? null : { cut: cut.id, threshold } })}
    >
      N−1
    </button>
  );
}
