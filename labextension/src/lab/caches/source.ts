import type { CacheSource } from '../api/data-client';

/** Return the name of a cache, as the inspector's menu and dialogs show it. */
export function titleOf({ cluster, cache, reuse }: CacheSource): string {
  if (reuse) {
    return cluster ? `Results and columns on ${cluster}` : 'Results and columns on this host';
  }
  return cluster ? `Cluster ${cluster}` : (cache ?? 'Your private cache');
}
