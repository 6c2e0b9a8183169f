import { formatTimeLeft } from '../../shared/format';
import type { CredentialStatus } from '../api/shapes';

const KINDS: Record<CredentialStatus['kind'], { title: string; renew: string; warnSeconds: number }> = {
  x509: { title: 'X.509 proxy', renew: 'Renew it with voms-proxy-init.', warnSeconds: 3600 },
  kerberos: { title: 'Kerberos ticket', renew: 'Renew it with kinit.', warnSeconds: 3600 },
  // Many tokens live for only twenty minutes, and an agent renews them.
  token: { title: 'bearer token', renew: 'Get a new one.', warnSeconds: 300 },
  s3: {
    title: 'S3 key',
    renew: 'Renew it in ~/.aws/credentials. If it came from variables, export a new one and start another cluster.',
    warnSeconds: 900,
  },
};

/** Return the warning about a credential at the time `now`, or null if none is due. */
export function warningOf(credential: CredentialStatus, now: number): { text: string; severe: boolean } | null {
  const { title, renew, warnSeconds } = KINDS[credential.kind];
  const left = (credential.expires ?? Infinity) - now;
  if (credential.problem) {
    return { text: `Your ${title}: ${credential.problem}`, severe: true };
  }
  if (left <= 0) {
    return { text: `Your ${title} has expired. ${renew}`, severe: true };
  }
  return left < warnSeconds
    ? { text: `Your ${title} expires in ${formatTimeLeft(left)}. ${renew}`, severe: false }
    : null;
}
