/** What the panels fetch, beside what the WebSocket brings. */

import type { Client } from '../api/client';
import type { TaskRecord } from '../api/shapes';
import type { Export, RunList } from './shapes';

export async function fetchTask(client: Client, cluster: string, serial: number): Promise<TaskRecord> {
  const response = await client.request('GET', `clusters/${encodeURIComponent(cluster)}/task?serial=${serial}`);
  return (await response.json()) as TaskRecord;
}

export async function fetchRuns(client: Client, first: number): Promise<RunList> {
  const response = await client.request('GET', `runs?first=${first}`);
  return (await response.json()) as RunList;
}

/** Hand all stored runs to the browser, as a file to save. */
export async function downloadRuns(client: Client, format: 'json' | 'csv'): Promise<void> {
  const response = await client.request('GET', `runs/export?format=${format}`);
  const { text } = (await response.json()) as Export;
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([text]));
  link.download = `hepdeck-runs.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
