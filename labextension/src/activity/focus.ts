import type { Live } from '../api/live';
import type { ClusterStatus } from '../api/shapes';
import { Store } from '../components/store';
import type { Period, Query, Span } from './shapes';

/** The part of a picture that one panel needs. */
export type Need = Omit<Query, 'span'>;

interface Choice {
  readonly cluster: string | null;
  readonly span: Span;
  /** Takes the span's place. */
  readonly zoom: Period | null;
}

/** What all panels share: a cluster and a period. It asks the server for what the visible ones need, and no more. */
export class Focus extends Store<Choice> {
  private readonly needs = new Set<Need>();
  private isDue = false;

  constructor(private readonly live: Live) {
    super({ cluster: null, span: 'recent', zoom: null });
    this.subscribe(() => this.askSoon());
    live.subscribe(() => this.replaceMissing());
  }

  get status(): ClusterStatus | undefined {
    return this.live.getClusters().value?.find(({ name }) => name === this.get().cluster);
  }

  choose(cluster: string): void {
    if (cluster !== this.get().cluster) {
      this.change({ cluster, zoom: null });
    }
  }

  readonly zoomTo = (zoom: Period): void => this.change({ zoom });

  /** Holds until the function that it returns is called. */
  add(need: Need): () => void {
    this.needs.add(need);
    this.askSoon();
    return () => {
      this.needs.delete(need);
      this.askSoon();
    };
  }

  /** A cluster that is gone stays chosen, with its last picture, until there is another. */
  private replaceMissing(): void {
    const other = this.status ? undefined : this.live.getClusters().value?.find(({ state }) => state !== 'ended');
    if (other) {
      this.choose(other.name);
    }
  }

  /** Once for all the panels that open or change together. */
  private askSoon(): void {
    if (!this.isDue) {
      this.isDue = true;
      queueMicrotask(() => {
        this.isDue = false;
        const { cluster, span, zoom } = this.get();
        const query = [...this.needs].reduce<Query>(
          (all, need) => ({ ...all, ...need, charts: { ...all.charts, ...need.charts } }),
          { span: zoom ?? span },
        );
        this.live.watch(cluster, this.needs.size ? query : null);
      });
    }
  }
}
