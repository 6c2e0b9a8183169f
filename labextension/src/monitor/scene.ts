/** How a panel's components reach the cluster. While the panel is hidden they ask for nothing and hear nothing. */

import * as React from 'react';

import type { Focus, Need } from '../activity/focus';
import type { Picture } from '../activity/shapes';
import type { Connection } from '../tokens';

export interface Scene extends Connection {
  readonly focus: Focus;
  readonly visible: boolean;
}

export interface PanelProps {
  scene: Scene;
}

const deaf = () => () => undefined;

export function useWhileVisible<T>(scene: Scene, source: Pick<Focus, 'subscribe'>, get: () => T): T {
  return React.useSyncExternalStore(scene.visible ? source.subscribe : deaf, get);
}

/** The latest picture of the chosen cluster. It may not yet have what is needed. Keep `need` from render to render. */
export function usePicture(scene: Scene, need: Need): Picture | null {
  const { live, focus, visible } = scene;
  React.useEffect(() => (visible ? focus.add(need) : undefined), [focus, need, visible]);
  return useWhileVisible(scene, live, live.getWatched).value;
}
