import { expect, test } from 'vitest';

import { formatYield, parseNumber } from '../src/lab/explore/numbers';
import { currentAnswer, CutSession } from '../src/lab/explore/session';
import type { CutAnswer, CutQuestion, CutView } from '../src/lab/explore/shapes';

const answer = (code: string, failure: string | null = null) => ({ code, failure }) as CutAnswer;

/** A session whose questions wait until the test answers them. */
function start() {
  const asked: { question: CutQuestion; resolve: (answer: CutAnswer) => void; reject: (error: Error) => void }[] = [];
  const view = { exploration: 'e', settings: { off: [], values: {} }, answer: answer('start') } as unknown as CutView;
  const session = new CutSession(
    view,
    (question) => new Promise((resolve, reject) => asked.push({ question, resolve, reject })),
  );
  const reply = async (outcome: CutAnswer | Error) => {
    const last = asked.at(-1);
    if (outcome instanceof Error) {
      last?.reject(outcome);
    } else {
      last?.resolve(outcome);
    }
    await new Promise((resolve) => setTimeout(resolve));
  };
  return { session, asked, reply, current: () => currentAnswer(session.get(), 'plots')?.code };
}

test('only the latest settings are asked for, and no answer to earlier ones is current', async () => {
  const { session, asked, reply, current } = start();
  expect(current()).toBe('start');
  [1, 2, 3].forEach((value) => session.setValue(0, value));
  await reply(answer('1'));
  expect(current()).toBeUndefined();
  await reply(answer('3'));
  expect(current()).toBe('3');
  expect(asked.map(({ question }) => question.asked?.settings.values)).toEqual([{ 0: 1 }, { 0: 3 }]);
});

test('plots come before an N−1 plot, and a failure is asked again only on request', async () => {
  const { session, asked, reply } = start();
  session.setApplied(2, false);
  session.choose({ nMinusOne: { cut: 0, threshold: null } });
  await reply(answer('off', 'It failed.'));
  expect(asked).toHaveLength(1);
  session.retry();
  for (let count = 0; count < 3; count++) {
    await reply(answer('off'));
  }
  expect(asked.map(({ question }) => question.asked?.kind)).toEqual(['plots', undefined, 'plots', 'n_minus_one']);
});

test('a session whose exploration is gone says so, and asks no more', async () => {
  const { session, asked, reply, current } = start();
  session.setValue(0, 1);
  await reply(new Error('Run the cell again.'));
  expect([session.get().unavailable, current(), asked.length]).toEqual(['Run the cell again.', undefined, 1]);
});

test('a field takes one decimal number, and nothing that could mean another', () => {
  expect([' 2.5 ', '−1e3', '.5', '+7.', '-0'].map(parseNumber)).toEqual([2.5, -1000, 0.5, 7, 0]);
  expect(['', '1,5', '1 000', '0x10', '25 GeV', 'Infinity', '1e999'].map(parseNumber)).toEqual(Array(7).fill(null));
});

test('a yield has the decimals of its error', () => {
  expect([formatYield(1234.5678, 12.34), formatYield(-0.5, 0.25), formatYield(0, 0)]).toEqual([
    '1,235 ± 12',
    '-0.50 ± 0.25',
    '0 ± 0',
  ]);
});
