import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ISettingRegistry } from '@jupyterlab/settingregistry';

import type { Preferences } from '../state/preferences';
import { Store } from '../state/store';
import { IPreferences } from '../tokens';

const ID = 'hepdeck:preferences';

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
