import type { Client } from '../api/client';
import type { components } from '../api/schema';

type Shapes = components['schemas'];

export type CacheChoice = Shapes['CacheChoice'];
export type CachedColumn = Shapes['CachedColumn'];
export type CachedFile = Shapes['CachedFile'];
export type Dataset = Shapes['Dataset'];
export type Errand = Shapes['Errand'];
export type Evicted = Shapes['Evicted'];
export type FileColumns = Shapes['FileColumns'];
export type FilePage = Shapes['FilePage'];
export type Histogram = Shapes['Histogram'];
export type Quantity = Shapes['Quantity'];
export type TierUsage = Shapes['TierUsage'];
export type WarmPreview = Shapes['WarmPreview'];
export type WarmRequest = Shapes['WarmRequest'];

export type EvictChoice = { copies: Shapes['CachedCopy'][] } | { search: string };

export type FileQuery = Required<Pick<Shapes['ListingQuery'], 'search' | 'sort' | 'descending' | 'offset' | 'limit'>>;

/** With no field, the user's private cache. */
export type CacheSource = { cluster?: string; cache?: string; reuse?: boolean };

export function titleOf({ cluster, cache, reuse }: CacheSource): string {
  if (reuse) {
    return cluster ? `Results and skims on ${cluster}` : 'Results and skims on this host';
  }
  return cluster ? `Cluster ${cluster}` : (cache ?? 'Your private cache');
}

/** The routes of the cache inspector and the dataset view. */
export class Requests {
  constructor(private readonly client: Client) {}

  readonly caches = (): Promise<Shapes['CacheChoices']> => this.json('GET', 'caches');

  usage(source: CacheSource): Promise<Shapes['Usage']> {
    const query = new URLSearchParams(Object.entries(source).map(([name, value]) => [name, String(value)]));
    return this.json('GET', `caches/usage?${query.toString()}`);
  }

  files(query: Shapes['ListingQuery']): Promise<FilePage> {
    return this.json('POST', 'caches/files', query);
  }

  columns(request: Shapes['ColumnsRequest']): Promise<FileColumns> {
    return this.json('POST', 'caches/columns', request);
  }

  pin(request: Shapes['PinRequest']): Promise<Shapes['Remarks']> {
    return this.json('POST', 'caches/pin', request);
  }

  evict(request: Shapes['EvictRequest']): Promise<Evicted> {
    return this.json('POST', 'caches/evict', request);
  }

  dataset(request: Shapes['DatasetRequest']): Promise<Dataset> {
    return this.json('POST', 'dataset', request);
  }

  plot(request: Shapes['PlotRequest']): Promise<Errand> {
    return this.json('POST', 'plots', request);
  }

  previewWarming(request: WarmRequest): Promise<WarmPreview> {
    return this.json('POST', 'warmings/preview', request);
  }

  warm(request: WarmRequest): Promise<Errand> {
    return this.json('POST', 'warmings', request);
  }

  errand(id: string): Promise<Errand> {
    return this.json('GET', `errands/${encodeURIComponent(id)}`);
  }

  async cancel(id: string): Promise<void> {
    await this.client.request('DELETE', `errands/${encodeURIComponent(id)}`);
  }

  private async json<T>(method: string, path: string, body?: object): Promise<T> {
    return (await (await this.client.request(method, path, body)).json()) as T;
  }
}
