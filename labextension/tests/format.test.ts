import { expect, test } from 'vitest';

import { formatBytes, formatSeconds, formatShare, formatSpeedUp, formatTimeLeft } from '../src/shared/format';

test.each([
  [0, '0 B'],
  [999, '999 B'],
  [999_600, '1 MB'],
  [41_260_000, '41.3 MB'],
])('%d bytes read as %s', (bytes, text) => {
  expect(formatBytes(bytes)).toBe(text);
});

test.each([
  [2.34, '2.3 s'],
  [119.7, '2 min 0 s'],
  [3725, '1 h 2 min'],
])('%d seconds read as %s', (seconds, text) => {
  expect(formatSeconds(seconds)).toBe(text);
});

test('the time left is never overstated, and never negative', () => {
  expect([-3, 59.9, 599, 601, 7199].map(formatTimeLeft)).toEqual(['0 s', '59 s', '9 min 59 s', '10 min', '1 h 59 min']);
});

test('a share is not rounded to all or none', () => {
  expect([0, 1e-9, 0.5, 1 - 1e-9, 1].map(formatShare)).toEqual(['0%', '0.1%', '50.0%', '99.9%', '100%']);
});

test('a time is compared with an earlier one', () => {
  const afters = [2, 9.8, 25, 0];
  expect(afters.map((after) => formatSpeedUp(10, after))).toEqual([
    '5.0× faster',
    'about the same',
    '2.5× slower',
    'about the same',
  ]);
});
