import type { Client } from '../../api/client';

/** Hand all stored runs to the browser, as a file to save. */
export async function downloadRuns(client: Client, format: 'json' | 'csv'): Promise<void> {
  const text = await client.exportRuns(format);
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([text]));
  link.download = `hepdeck-runs.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
