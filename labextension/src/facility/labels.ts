/** The names that the pages give to jobs, tiers and caches. */

import { formatSeconds } from '../shared/format';
import type { Shapes } from './api/client';

export const VERBS: Record<Shapes['JobRequest']['kind'], string> = {
  evict: 'Evict',
  pin: 'Pin',
  unpin: 'Unpin',
  warm: 'Warm',
  verify: 'Verify',
  watermarks: 'Set watermarks',
  scan: 'Scan',
};

export function formatCpuTime(seconds: number): string {
  return seconds < 3600 ? formatSeconds(seconds) : `${(seconds / 3600).toFixed(1)} h`;
}

export function tierName({ kind, agent }: { kind: string; agent: string | null }): string {
  return agent ? `${kind} on ${agent}` : kind;
}

export function cacheName({ cache, node }: { cache: string; node?: string | null }): string {
  return node ? `${cache} on ${node}` : cache;
}
