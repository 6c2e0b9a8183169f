import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ISettingRegistry } from '@jupyterlab/settingregistry';

import type { Span } from '../activity/shapes';
import { Store } from '../components/store';
import { IPreferences } from '../tokens';

const ID = 'hepdeck:preferences';

/** As in schema/preferences.json, which has the defaults. */
export interface Preferences {
  readonly period: Span;
  readonly notifyLongRuns: boolean;
  readonly longRunSeconds: number;
  readonly notifyHeldJobs: boolean;
  readonly showStatus: boolean;
  readonly pointDask: boolean;
}

export const preferencesPlugin: JupyterFrontEndPlugin<Store<Preferences>> = {
  id: ID,
  description: "Follows the user's settings.",
  provides: IPreferences,
  requires: [ISettingRegistry],
  activate: async (_, registry: ISettingRegistry) => {
    const settings = await registry.load(ID);
    const read = () => settings.composite as unknown as Preferences;
    const preferences = new Store(read());
    settings.changed.connect(() => preferences.change(read()));
    return preferences;
  },
};
