import type { Loadable } from '../../shared/hooks/fetched';
import type { Client } from './client';
import type { ClusterStatus, LiveMessage, PanelData, PanelQuery, Run, Watch } from './shapes';

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 8000;
const LOST = 'No contact with the Jupyter server. Trying again; if this lasts, check that it runs and reload the page.';

export interface Watched extends Loadable<PanelData> {
  readonly cluster: string | null;
}

/** The page's one WebSocket and the latest state from it. Snapshots are immutable, as useSyncExternalStore needs. */
export class LiveSocket {
  private clusters: Loadable<ClusterStatus[]> = { value: null, failure: null };
  private watched: Watched = { cluster: null, value: null, failure: null };
  private ended: readonly Run[] | null = null;
  private query: PanelQuery | null = null;
  private socket: WebSocket | null = null;
  private retryMs = FIRST_RETRY_MS;
  private clockOffset = 0;
  private readonly listeners = new Set<() => void>();

  constructor(private readonly client: Client) {}

  readonly getClusters = (): Loadable<ClusterStatus[]> => this.clusters;

  readonly getWatched = (): Watched => this.watched;

  /** The last few runs that ended, on any cluster. */
  readonly getEnded = (): readonly Run[] | null => this.ended;

  /** The server's time in seconds. Deadlines refer to this clock, not to the browser's. */
  readonly now = (): number => Date.now() / 1000 + this.clockOffset;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  /** Connect, and reconnect whenever the socket closes. */
  open(): void {
    if (!this.socket) {
      this.connect();
    }
  }

  /** Subscribe to one cluster's panel data. With a null query the server sends none, and the last data is kept. */
  watch(cluster: string | null, query: PanelQuery | null): void {
    if (cluster !== this.watched.cluster) {
      this.watched = { cluster, value: null, failure: null };
      this.notify();
    }
    this.query = query;
    this.sendWatch();
  }

  private connect(): void {
    this.socket = this.client.openSocket();
    this.socket.onopen = () => this.sendWatch();
    this.socket.onmessage = (event: MessageEvent<string>) => {
      this.retryMs = FIRST_RETRY_MS;
      this.receive(JSON.parse(event.data) as LiveMessage);
      this.notify();
    };
    this.socket.onclose = () => {
      this.clusters = { ...this.clusters, failure: LOST };
      this.notify();
      setTimeout(() => this.connect(), this.retryMs);
      this.retryMs = Math.min(2 * this.retryMs, LAST_RETRY_MS);
    };
  }

  private sendWatch(): void {
    if (this.socket?.readyState === WebSocket.OPEN) {
      const watch: Watch = { type: 'watch', cluster: this.query && this.watched.cluster, query: this.query ?? {} };
      this.socket.send(JSON.stringify(watch));
    }
  }

  private receive(message: LiveMessage): void {
    if (message.type === 'clusters') {
      this.clockOffset = message.time - Date.now() / 1000;
      this.clusters = { value: message.clusters, failure: null };
    } else if (message.type === 'ended') {
      this.ended = message.runs;
    } else if (message.type === 'picture') {
      // A message about the cluster watched before may still have been on its way.
      if (message.cluster === this.watched.cluster) {
        this.watched = { cluster: message.cluster, value: message.picture, failure: null };
      }
    } else if (message.subject === 'clusters') {
      this.clusters = { ...this.clusters, failure: `Cannot list the clusters: ${message.message}` };
    } else {
      this.watched = { ...this.watched, failure: message.message };
    }
  }

  private notify(): void {
    this.listeners.forEach((listener) => listener());
  }
}
