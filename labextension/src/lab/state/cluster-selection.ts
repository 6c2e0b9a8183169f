import type { LiveSocket } from '../api/live';
import type { ClusterStatus, PanelQuery, Period, Span } from '../api/shapes';
import { Store } from './store';

/** The part of the panel query that one panel contributes. */
export type QueryPart = Omit<PanelQuery, 'span'>;

interface SelectionState {
  readonly cluster: string | null;
  readonly span: Span;
  /** A zoomed-in period, which overrides the span. */
  readonly zoom: Period | null;
}

/** The cluster and period that all panels share. It asks the server only for the data that the visible panels need. */
export class ClusterSelection extends Store<SelectionState> {
  private readonly parts = new Set<QueryPart>();
  private isScheduled = false;

  constructor(private readonly live: LiveSocket) {
    super({ cluster: null, span: 'recent', zoom: null });
    this.subscribe(() => this.scheduleWatch());
    live.subscribe(() => this.replaceMissing());
  }

  get status(): ClusterStatus | undefined {
    return this.live.getClusters().value?.find(({ name }) => name === this.get().cluster);
  }

  /** The cluster of the status bar and the commands: the chosen one, unless that has ended and another has not. */
  get active(): ClusterStatus | undefined {
    const { status } = this;
    return status && status.state !== 'ended' ? status : (this.living() ?? status);
  }

  choose(cluster: string): void {
    if (cluster !== this.get().cluster) {
      this.change({ cluster, zoom: null });
    }
  }

  readonly zoomTo = (zoom: Period): void => this.change({ zoom });

  /** Add a panel's part to the query. Returns the function that removes it again. */
  add(part: QueryPart): () => void {
    this.parts.add(part);
    this.scheduleWatch();
    return () => {
      this.parts.delete(part);
      this.scheduleWatch();
    };
  }

  /** Choose another cluster if the chosen one is gone. Until there is one, the last panel data stays on show. */
  private replaceMissing(): void {
    const other = this.status ? undefined : this.living();
    if (other) {
      this.choose(other.name);
    }
  }

  /** Return a cluster that has not ended, if possible a running one. */
  private living(): ClusterStatus | undefined {
    const clusters = this.live.getClusters().value ?? [];
    return clusters.find(({ state }) => state === 'running') ?? clusters.find(({ state }) => state !== 'ended');
  }

  /** Send one watch message for all the panels that open or change together. */
  private scheduleWatch(): void {
    if (!this.isScheduled) {
      this.isScheduled = true;
      queueMicrotask(() => {
        this.isScheduled = false;
        const { cluster, span, zoom } = this.get();
        const query = [...this.parts].reduce<PanelQuery>(
          (all, part) => ({ ...all, ...part, charts: { ...all.charts, ...part.charts } }),
          { span: zoom ?? span },
        );
        this.live.watch(cluster, this.parts.size ? query : null);
      });
    }
  }
}
