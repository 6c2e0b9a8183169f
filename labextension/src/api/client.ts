import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type { BackendInfo, BackendList, Checkup, Log, LogList, Preview, ScaleRequest, StartRequest } from './shapes';

const PREFIX = 'hepdeck/api';

function pathOf(cluster: string): string {
  return `clusters/${encodeURIComponent(cluster)}`;
}

/** The routes of the server extension. A request that fails throws an Error whose message is fit to show. */
export class Client {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  async backends(): Promise<BackendInfo[]> {
    const response = await this.request('GET', 'backends');
    return ((await response.json()) as BackendList).backends;
  }

  async checkup(): Promise<Checkup> {
    const response = await this.request('GET', 'checkup');
    return (await response.json()) as Checkup;
  }

  async preview(request: StartRequest): Promise<string | null> {
    const response = await this.request('POST', 'preview', request);
    return ((await response.json()) as Preview).script;
  }

  async start(request: StartRequest): Promise<void> {
    await this.request('POST', 'clusters', request);
  }

  async scale(name: string, request: ScaleRequest): Promise<void> {
    await this.request('PATCH', pathOf(name), request);
  }

  /** `started` tells the cluster from a later one of the same name. */
  async stop(name: string, started: number): Promise<void> {
    await this.request('DELETE', `${pathOf(name)}?started=${started}`);
  }

  async cancel(name: string, run: string): Promise<void> {
    await this.request('POST', `${pathOf(name)}/runs/${encodeURIComponent(run)}/cancel`);
  }

  async logs(name: string): Promise<string[]> {
    const response = await this.request('GET', `${pathOf(name)}/logs`);
    return ((await response.json()) as LogList).logs;
  }

  async log(name: string, log: string, lines: number): Promise<string> {
    const response = await this.request('GET', `${pathOf(name)}/logs/${encodeURIComponent(log)}?lines=${lines}`);
    return ((await response.json()) as Log).text;
  }

  dashboardUrl(name: string): string {
    return URLExt.join(this.settings.baseUrl, PREFIX, pathOf(name), 'dashboard/status');
  }

  openSocket(): WebSocket {
    const { wsUrl, token, appendToken, WebSocket } = this.settings;
    const query = appendToken && token ? URLExt.objectToQueryString({ token }) : '';
    return new WebSocket(URLExt.join(wsUrl, PREFIX, 'live') + query);
  }

  /** `path` is below hepdeck/api, with its parts already encoded. */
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
    // hepdeck's own 404 is JSON. This one is Jupyter's page for a path that nothing serves.
    if (response.status === 404 && !response.headers.get('Content-Type')?.includes('json')) {
      throw new Error(
        'The server extension is off. Run "jupyter server extension enable hepdeck_server", then restart JupyterLab.',
      );
    }
    const refusal = await ServerConnection.ResponseError.create(response);
    if (response.status >= 500) {
      throw new Error(`The Jupyter server failed with status ${response.status}. Its log has the cause.`);
    }
    throw refusal;
  }
}
