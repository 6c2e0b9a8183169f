import { expect, test } from 'vitest';

import { warningOf } from '../src/lab/sidebar/credentials';

const NOW = 1_000_000;

test.each([
  ['x509', 7200, null],
  ['x509', 1800, { text: 'Your X.509 proxy expires in 30 min. Renew it with voms-proxy-init.', severe: false }],
  ['kerberos', 0, { text: 'Your Kerberos ticket has expired. Renew it with kinit.', severe: true }],
  ['token', 1200, null],
  ['s3', 1200, null],
  [
    's3',
    -5,
    {
      text: 'Your S3 key has expired. Renew it in ~/.aws/credentials. If it came from variables, export a new one and start another cluster.',
      severe: true,
    },
  ],
  ['token', 90, { text: 'Your bearer token expires in 1 min 30 s. Get a new one.', severe: false }],
] as const)('%s with %d seconds left', (kind, left, warning) => {
  expect(warningOf({ kind, expires: NOW + left, problem: null }, NOW)).toEqual(warning);
});

test('a credential that never expires is mentioned only for a problem', () => {
  expect(warningOf({ kind: 'token', expires: null, problem: null }, NOW)).toBeNull();
  expect(warningOf({ kind: 'token', expires: null, problem: 'It is gone.' }, NOW)?.text).toContain('It is gone.');
});
