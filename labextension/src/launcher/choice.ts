/** What the user last started, kept with JupyterLab's workspace. */

import type { IStateDB } from '@jupyterlab/statedb';

import type { Values } from './fields';

const KEY = 'hepdeck:launcher';

export interface Choice {
  readonly backend: string | null;
  /** By backend, so that trying another loses nothing. */
  readonly options: Readonly<Record<string, Values | undefined>>;
}

export async function lastChoice(state: IStateDB): Promise<Choice> {
  const saved = (await state.fetch(KEY)) as Partial<Choice> | undefined;
  return { backend: saved?.backend ?? null, options: saved?.options ?? {} };
}

export async function remember(state: IStateDB, backend: string, options: Values): Promise<void> {
  const before = await lastChoice(state);
  await state.save(KEY, { backend, options: { ...before.options, [backend]: options } });
}
