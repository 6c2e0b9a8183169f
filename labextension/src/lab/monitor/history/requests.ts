/** The routes that compare stored runs and export one. */

import type { Client } from '../../api/client';
import type { components } from '../../api/schema';

type Shapes = components['schemas'];

export type ChangeSection = Shapes['ChangeSection'];
export type ComparedResult = Shapes['ComparedResult'];
export type ProvenanceSummary = Shapes['ProvenanceSummary'];
export type RunComparison = Shapes['RunComparison'];

export function fetchComparison(client: Client, [run = '', other]: readonly string[]): Promise<RunComparison> {
  const query = other ? `?other=${encodeURIComponent(other)}` : '';
  return client.json('GET', `runs/${encodeURIComponent(run)}/comparison${query}`);
}

export function fetchScript(client: Client, run: string): Promise<Shapes['RunScript']> {
  return client.json('GET', `runs/${encodeURIComponent(run)}/script`);
}
