import * as React from 'react';

import { Loading, Retry } from '../../shared/components/notices';
import { codeNow } from './cut-list';
import { CutFigure } from './figure';
import { currentAnswer, type CutSession, type CutState } from './session';
import type { Cut } from './shapes';

const LEGEND = ['All cuts', 'Without this one'] as const;

/** The N−1 plots of the chosen cut. Each is an item of the grid of plots. */
export function NMinusOneSection(props: {
  session: CutSession;
  state: CutState;
  logarithmic: boolean;
}): React.ReactNode {
  const { session, state } = props;
  const cut = session.view.outline.cuts.find(({ id }) => id === state.nMinusOne?.cut);
  return cut && <NMinusOnePlots {...props} cut={cut} />;
}

function NMinusOnePlots(props: {
  session: CutSession;
  state: CutState;
  logarithmic: boolean;
  cut: Cut;
}): React.ReactNode {
  const { session, state, cut } = props;
  const answer = currentAnswer(state, 'n_minus_one');
  const last = state.answers.n_minus_one;
  const isOfThisCut =
    last?.asked.kind === 'n_minus_one' &&
    last.asked.cut === cut.id &&
    last.asked.threshold === state.nMinusOne?.threshold;
  const plots = isOfThisCut ? last.answer.n_minus_one : null;
  const threshold = cut.thresholds.find(({ id }) => id === state.nMinusOne?.threshold);
  const marks = cut.thresholds
    .filter(({ quantity, has_n_minus_one }) => has_n_minus_one && quantity === threshold?.quantity)
    .map(({ id, start }) => state.settings.values[id] ?? start);

  if (answer?.failure) {
    const failure = `There is no N−1 plot of ${threshold?.quantity ?? (cut.name || codeNow(cut, state))}.\n${answer.failure}`;
    return <Retry failure={failure} onRetry={() => session.retry()} />;
  }
  if (!plots) {
    return !(state.unavailable ?? currentAnswer(state, 'plots')?.failure) && <Loading>Filling the N−1 plot…</Loading>;
  }
  return plots.map((plot, index) => (
    <CutFigure
      key={plot.name}
      plot={{ ...plot, name: plots.length > 1 ? `N−1 for ${plot.name}` : 'N−1' }}
      index={index}
      legend={LEGEND}
      isCurrent={answer !== null}
      logarithmic={props.logarithmic}
      marks={marks}
    />
  ));
}
