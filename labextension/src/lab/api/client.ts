import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type {
  BackendInfo,
  BackendList,
  ClusterSetup,
  DoctorReport,
  Export,
  Log,
  LogList,
  Preview,
  RunList,
  RunProgress,
  ScaleRequest,
  StartRequest,
  TaskRecord,
} from './shapes';

const PREFIX = 'hepdeck/api';

function pathOf(cluster: string): string {
  return `clusters/${encodeURIComponent(cluster)}`;
}

/** The routes of the server extension. A request that fails throws an Error whose message is fit to show. */
export class Client {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  async backends(): Promise<BackendInfo[]> {
    return (await this.json<BackendList>('GET', 'backends')).backends;
  }

  doctorReport(): Promise<DoctorReport> {
    return this.json('GET', 'checkup');
  }

  async preview(request: StartRequest): Promise<string | null> {
    return (await this.json<Preview>('POST', 'preview', request)).script;
  }

  async start(request: StartRequest): Promise<void> {
    await this.request('POST', 'clusters', request);
  }

  async scale(name: string, request: ScaleRequest): Promise<void> {
    await this.request('PATCH', pathOf(name), request);
  }

  /** Stop a cluster. `started` distinguishes it from a later cluster of the same name. */
  async stop(name: string, started: number): Promise<void> {
    await this.request('DELETE', `${pathOf(name)}?started=${started}`);
  }

  setup(name: string): Promise<ClusterSetup> {
    return this.json('GET', `${pathOf(name)}/setup`);
  }

  runProgress(name: string, run: string): Promise<RunProgress> {
    return this.json('GET', `${pathOf(name)}/runs/${encodeURIComponent(run)}`);
  }

  async cancel(name: string, run: string): Promise<void> {
    await this.request('POST', `${pathOf(name)}/runs/${encodeURIComponent(run)}/cancel`);
  }

  async logs(name: string): Promise<string[]> {
    return (await this.json<LogList>('GET', `${pathOf(name)}/logs`)).logs;
  }

  async log(name: string, log: string, lines: number): Promise<string> {
    return (await this.json<Log>('GET', `${pathOf(name)}/logs/${encodeURIComponent(log)}?lines=${lines}`)).text;
  }

  task(name: string, serial: number): Promise<TaskRecord> {
    return this.json('GET', `${pathOf(name)}/task?serial=${serial}`);
  }

  runs(first: number): Promise<RunList> {
    return this.json('GET', `runs?first=${first}`);
  }

  async exportRuns(format: 'json' | 'csv'): Promise<string> {
    return (await this.json<Export>('GET', `runs/export?format=${format}`)).text;
  }

  dashboardUrl(name: string): string {
    return URLExt.join(this.settings.baseUrl, PREFIX, pathOf(name), 'dashboard/status');
  }

  openSocket(): WebSocket {
    const { wsUrl, token, appendToken, WebSocket } = this.settings;
    const query = appendToken && token ? URLExt.objectToQueryString({ token }) : '';
    return new WebSocket(URLExt.join(wsUrl, PREFIX, 'live') + query);
  }

  /** Send a request, and return the JSON body of its response. */
  async json<T>(method: string, path: string, body?: object): Promise<T> {
    return (await (await this.request(method, path, body)).json()) as T;
  }

  /** Send a request. `path` is relative to hepdeck/api, with its parts already encoded. */
  async request(method: string, path: string, body?: object): Promise<Response> {
    const url = `${URLExt.join(this.settings.baseUrl, PREFIX)}/${path}`;
    let response;
    try {
      response = await ServerConnection.makeRequest(url, { method, body: body && JSON.stringify(body) }, this.settings);
    } catch (cause) {
      throw new Error('The Jupyter server does not answer. Check that it is running, then try again.', { cause });
    }
    if (response.ok) {
      return response;
    }
    // hepdeck's own 404 is JSON. Any other is Jupyter's page for a path that nothing serves.
    if (response.status === 404 && !response.headers.get('Content-Type')?.includes('json')) {
      throw new Error(
        'The server extension is off. Run "jupyter server extension enable hepdeck_server", then restart JupyterLab.',
      );
    }
    const responseError = await ServerConnection.ResponseError.create(response);
    if (response.status >= 500) {
      throw new Error(`The Jupyter server failed with status ${response.status}. Its log has the cause.`);
    }
    throw responseError;
  }
}
