/** Keeps a view's answers up with what its user has set, with one question at a time. */

import { messageOf } from '../../shared/errors';
import { Store } from '../state/store';
import type { Asked, CutAnswer, CutQuestion, CutResults, CutSettings, CutView } from './shapes';

export interface Progress {
  readonly text: string;
  readonly cancel?: () => Promise<void>;
}

/** Sends a question to whatever holds the exploration. It rejects, with what to do, if that is gone. */
export type Channel = (question: CutQuestion, onProgress: (progress: Progress) => void) => Promise<CutAnswer>;

type Kind = Asked['kind'];
type Choice<K extends Kind> = Omit<Extract<Asked, { kind: K }>, 'kind' | 'settings'>;

export interface CutState {
  readonly settings: CutSettings;
  readonly nMinusOne: Choice<'n_minus_one'> | null;
  readonly bin: Choice<'events'> | null;
  /** The last answer of each kind, with its question. */
  readonly answers: Partial<Record<Kind, { asked: Asked; answer: CutAnswer }>>;
  /** The last plots and cut flow that have arrived, for whatever settings. */
  readonly results: CutResults | null;
  /** Of a question that takes long. */
  readonly progress: Progress | null;
  /** Why no question can be answered. */
  readonly unavailable: string | null;
}

const QUIET_MILLISECONDS = 1000;
// Cancelling a run makes its workers compile again, so a short one is left to end.
const PATIENCE_MILLISECONDS = 2000;

export class CutSession extends Store<CutState> {
  private isAsking = false;
  private isCheckDue = false;
  private isClosed = false;

  constructor(
    readonly view: CutView,
    private readonly channel: Channel,
  ) {
    const { settings, answer } = view;
    const answers = { plots: { asked: { kind: 'plots' as const, settings }, answer } };
    super({
      settings,
      nMinusOne: null,
      bin: null,
      answers,
      results: answer.results,
      progress: null,
      unavailable: null,
    });
  }

  /** Set a threshold. null puts it back to its start. */
  setValue(threshold: number, value: number | null): void {
    const { values, off } = this.get().settings;
    const others = Object.fromEntries(Object.entries(values).filter(([id]) => Number(id) !== threshold));
    this.setSettings({ values: value === null ? others : { ...others, [threshold]: value }, off });
  }

  setApplied(cut: number, isApplied: boolean): void {
    const { values, off } = this.get().settings;
    const others = off.filter((id) => id !== cut);
    this.setSettings({ values, off: isApplied ? others : [...others, cut].sort((a, b) => a - b) });
  }

  setSettings(settings: CutSettings): void {
    this.choose({ settings, bin: null });
  }

  /** List a bin's events. Another bin of the same plot keeps the chosen columns. */
  setBin(plot: number, bin: number): void {
    const last = this.get().bin;
    this.choose({ bin: { plot, bin, columns: last?.plot === plot ? last.columns : null } });
  }

  choose(fields: Partial<Pick<CutState, 'settings' | 'nMinusOne' | 'bin'>>): void {
    this.change(fields);
    void this.catchUp();
  }

  /** Ask again for what has failed. */
  retry(): void {
    const kept = Object.entries(this.get().answers).filter(([, { answer }]) => !answer.failure);
    this.change({ answers: Object.fromEntries(kept) });
    this.check();
  }

  /** Find out whether the exploration is still there. */
  check(): void {
    this.isCheckDue = true;
    void this.catchUp();
  }

  close(): void {
    this.isClosed = true;
  }

  private async catchUp(): Promise<void> {
    if (this.isAsking) {
      return;
    }
    this.isAsking = true;
    for (let asked = this.due(); asked !== undefined && !this.isClosed; asked = this.due()) {
      this.isCheckDue = false;
      await this.ask(asked);
    }
    this.isAsking = false;
  }

  /** Return the most urgent question that has no answer. null is a check. */
  private due(): Asked | null | undefined {
    const state = this.get();
    if (this.isCheckDue || state.unavailable) {
      return this.isCheckDue ? null : undefined;
    }
    const kinds: Kind[] = currentAnswer(state, 'plots')?.failure ? [] : ['plots', 'n_minus_one', 'events'];
    const kind = kinds.find((each) => wanted(state, each) && !currentAnswer(state, each));
    return kind && (wanted(state, kind) ?? undefined);
  }

  private async ask(asked: Asked | null): Promise<void> {
    const began = performance.now();
    const seen: { progress: Progress | null; isDropped: boolean } = { progress: null, isDropped: false };
    const watch = setInterval(() => {
      const { progress } = seen;
      this.change({ progress });
      const isLate = performance.now() - began > PATIENCE_MILLISECONDS;
      if (asked && progress?.cancel && isLate && !seen.isDropped && this.isReplaced(asked)) {
        seen.isDropped = true;
        progress.cancel().catch(() => undefined); // the run may just have ended
      }
    }, QUIET_MILLISECONDS);
    try {
      const answer = await this.channel({ exploration: this.view.exploration, asked }, (progress) => {
        seen.progress = progress;
      });
      const { answers, results } = this.get();
      const isKept = asked && !(seen.isDropped && answer.failure);
      this.change({
        answers: isKept ? { ...answers, [asked.kind]: { asked, answer } } : answers,
        results: answer.results ?? results,
        progress: null,
        unavailable: null,
      });
    } catch (error) {
      this.change({ progress: null, unavailable: messageOf(error) });
    } finally {
      clearInterval(watch);
    }
  }

  private isReplaced(asked: Asked): boolean {
    const now = wanted(this.get(), asked.kind);
    return this.isClosed || !now || keyOf(now) !== keyOf(asked);
  }
}

/** Return the answer to exactly what is now set, if it has arrived. */
export function currentAnswer(state: CutState, kind: Kind): CutAnswer | null {
  const [asked, last] = [wanted(state, kind), state.answers[kind]];
  return asked && last && keyOf(last.asked) === keyOf(asked) ? last.answer : null;
}

function wanted({ settings, nMinusOne, bin }: CutState, kind: Kind): Asked | null {
  if (kind === 'plots') {
    return { kind, settings };
  }
  return kind === 'events' ? bin && { kind, settings, ...bin } : nMinusOne && { kind, settings, ...nMinusOne };
}

/** A saved notebook has its keys sorted, so the settings' own order must not count. */
function keyOf({ settings, ...rest }: Asked): string {
  return JSON.stringify([settings.values, settings.off, rest]);
}
