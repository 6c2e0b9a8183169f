import type { Client } from './client';
import type { components } from './schema';
import type { BackgroundOperation, Dataset, Evicted, FileColumns, FilePage, WarmPreview, WarmRequest } from './shapes';

type Shapes = components['schemas'];

export type EvictChoice = { copies: Shapes['CachedCopy'][] } | { search: string };

export type FileQuery = Required<Pick<Shapes['ListingQuery'], 'search' | 'sort' | 'descending' | 'offset' | 'limit'>>;

/** The cache that a request is about. An empty object means the user's private cache. */
export type CacheSource = { cluster?: string; cache?: string; reuse?: boolean };

/** The routes of the cache inspector and the dataset view. */
export class DataClient {
  constructor(readonly client: Client) {}

  readonly caches = (): Promise<Shapes['CacheChoices']> => this.client.json('GET', 'caches');

  usage(source: CacheSource): Promise<Shapes['Usage']> {
    const query = new URLSearchParams(Object.entries(source).map(([name, value]) => [name, String(value)]));
    return this.client.json('GET', `caches/usage?${query.toString()}`);
  }

  files(query: Shapes['ListingQuery']): Promise<FilePage> {
    return this.client.json('POST', 'caches/files', query);
  }

  columns(request: Shapes['ColumnsRequest']): Promise<FileColumns> {
    return this.client.json('POST', 'caches/columns', request);
  }

  pin(request: Shapes['PinRequest']): Promise<Shapes['Remarks']> {
    return this.client.json('POST', 'caches/pin', request);
  }

  evict(request: Shapes['EvictRequest']): Promise<Evicted> {
    return this.client.json('POST', 'caches/evict', request);
  }

  clearColumn(request: Shapes['ClearColumnRequest']): Promise<Evicted> {
    return this.client.json('POST', 'caches/clear-column', request);
  }

  dataset(request: Shapes['DatasetRequest']): Promise<Dataset> {
    return this.client.json('POST', 'dataset', request);
  }

  plot(request: Shapes['PlotRequest']): Promise<BackgroundOperation> {
    return this.client.json('POST', 'plots', request);
  }

  exportPlot(id: string, format: 'pdf' | 'png' | 'root', log: boolean): Promise<Shapes['ExportedPlot']> {
    return this.client.json('GET', `errands/${encodeURIComponent(id)}/export?format=${format}&log=${String(log)}`);
  }

  previewWarming(request: WarmRequest): Promise<WarmPreview> {
    return this.client.json('POST', 'warmings/preview', request);
  }

  warm(request: WarmRequest): Promise<BackgroundOperation> {
    return this.client.json('POST', 'warmings', request);
  }

  operation(id: string): Promise<BackgroundOperation> {
    return this.client.json('GET', `errands/${encodeURIComponent(id)}`);
  }

  async cancel(id: string): Promise<void> {
    await this.client.request('DELETE', `errands/${encodeURIComponent(id)}`);
  }
}
