/** Which jobs to offer. */

import type { Shapes } from './api/client';

export function canDo(tiers: readonly Shapes['TierState'][], kind: Shapes['JobRequest']['kind']): boolean {
  return tiers.some(({ abilities }) => abilities.includes(kind));
}
