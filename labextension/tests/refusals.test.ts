import { expect, test } from 'vitest';

import { refusedOptions, withTitles } from '../src/lab/components/refusals';

const FIELDS = {
  workers: { title: 'Workers' },
  min_workers: { title: 'Shrink when idle to' },
  gateway_cluster: { title: 'Gateway cluster' },
  hosts: { title: 'Hosts' },
};

test.each([
  ['min_workers (3) is above workers (1)', '“Shrink when idle to” (3) is above “Workers” (1)'],
  ['workers: must be at least 0\nmin_workers: no', 'Workers: must be at least 0\nShrink when idle to: no'],
  ["Give a scheduler's address, or a gateway_cluster.", "Give a scheduler's address, or a “Gateway cluster”."],
  ["hosts.0: 'min_workers' is not a host for workers", "Hosts: 'min_workers' is not a host for workers"],
  ['Cannot read /data/min_workers: no_such file', 'Cannot read /data/min_workers: no_such file'],
])('a refusal names fields by their titles: %s', (message, shown) => {
  expect(withTitles(message, FIELDS)).toBe(shown);
});

test('the options that a refusal is about begin its lines', () => {
  const message = 'cache_limit: too large\nmin_workers (3) is above workers (1)\nThe disk is full: workers';
  expect(refusedOptions(message)).toEqual(['cache_limit', 'min_workers']);
});
