/** How a panel's components get the cluster's data. A hidden panel requests nothing, and is not updated. */

import * as React from 'react';

import type { PanelData } from '../api/shapes';
import type { ClusterSelection, QueryPart } from '../state/cluster-selection';
import type { Connection } from '../tokens';

export interface PanelContext extends Connection {
  readonly selection: ClusterSelection;
  readonly visible: boolean;
  /** Open one stored run in a tab, or two for a comparison. */
  readonly showRuns: (ids: readonly string[]) => void;
}

export interface PanelProps {
  context: PanelContext;
}

const subscribeToNothing = () => () => undefined;

export function useWhileVisible<T>(
  context: PanelContext,
  source: Pick<ClusterSelection, 'subscribe'>,
  get: () => T,
): T {
  return React.useSyncExternalStore(context.visible ? source.subscribe : subscribeToNothing, get);
}

/** Return the chosen cluster's latest panel data, which may not yet include `part`. Memoize `part`. */
export function usePanelData(context: PanelContext, part: QueryPart): PanelData | null {
  const { live, selection, visible } = context;
  React.useEffect(() => (visible ? selection.add(part) : undefined), [selection, part, visible]);
  return useWhileVisible(context, live, live.getWatched).value;
}

/** Return whether the chosen cluster has ended. It sends no final panel data, so its last may show work as running. */
export function useIsGone(context: PanelContext): boolean {
  return useWhileVisible(context, context.live, () => (context.selection.status?.state ?? 'ended') === 'ended');
}
