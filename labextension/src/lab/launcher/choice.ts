/** The backend and options that the user last started, saved in JupyterLab's workspace. */

import type { IStateDB } from '@jupyterlab/statedb';

import type { Values } from './fields';

const KEY = 'hepdeck:launcher';

export interface LaunchChoice {
  readonly backend: string | null;
  /** The options of each backend, so that trying another backend loses nothing. */
  readonly options: Readonly<Record<string, Values | undefined>>;
}

export async function loadChoice(state: IStateDB): Promise<LaunchChoice> {
  const saved = (await state.fetch(KEY)) as Partial<LaunchChoice> | undefined;
  return { backend: saved?.backend ?? null, options: saved?.options ?? {} };
}

export async function saveChoice(state: IStateDB, backend: string, options: Values): Promise<void> {
  const before = await loadChoice(state);
  await state.save(KEY, { backend, options: { ...before.options, [backend]: options } });
}
