import { expect } from '@playwright/test';
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { createInterface } from 'node:readline';

import type { RunRecord } from '../../labextension/src/lab/api/shapes';

const BASE_URL = '/user/x';

/** Variables that speed up ROOT's start, for clusters that run little and would spend most of their time compiling. */
export const QUICK_ROOT = { EXTRA_CLING_ARGS: '-O0', HEPDECK_WARM_UP: 'off' };

/** One test's JupyterLab. Its only file is a copy of the tour, and all its state is in a temporary directory. */
export class Server {
  readonly token = randomUUID();
  private readonly directory = fs.mkdtempSync(path.join(tmpdir(), 'hepdeck-ui-'));
  private readonly environment: NodeJS.ProcessEnv = {
    ...process.env,
    // No cluster of a test may find the credentials of whoever runs the tests.
    BEARER_TOKEN: undefined,
    BEARER_TOKEN_FILE: this.inside('token'),
    KRB5CCNAME: this.inside('ticket'),
    X509_USER_PROXY: this.inside('proxy'),
    DASK_CONFIG: this.inside('dask'),
    HEPDECK_CONFIG: this.inside('site.toml'),
    HEPDECK_HOME: this.inside('home'),
    HEPDECK_REUSE: undefined,
    IPYTHONDIR: this.inside('ipython'),
    JUPYTER_CONFIG_DIR: this.inside('config'),
    JUPYTER_DATA_DIR: this.inside('data'),
    JUPYTER_RUNTIME_DIR: this.inside('runtime'),
    JUPYTER_TOKEN: this.token,
  };
  private process: ChildProcess | null = null;
  private port = 0;

  constructor(
    private readonly log: string,
    variables: NodeJS.ProcessEnv,
  ) {
    Object.assign(this.environment, variables);
    this.write('site.toml', '');
    fs.cpSync(path.join(__dirname, '../../notebooks/tour.ipynb'), this.inside('files/tour.ipynb'));
    // Without this setting, JupyterLab asks in a pop-up whether to fetch news.
    const settings = this.inside('config/lab/user-settings/@jupyterlab/apputils-extension');
    fs.mkdirSync(settings, { recursive: true });
    fs.writeFileSync(path.join(settings, 'notification.jupyterlab-settings'), '{"fetchNews": "false"}');
    if (process.env.HEPDECK_SCREENSHOTS === 'dark') {
      fs.writeFileSync(path.join(settings, 'themes.jupyterlab-settings'), '{"theme": "JupyterLab Dark"}');
    }
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}${BASE_URL}`;
  }

  /** Write the site's configuration, or the user's bearer token. */
  write(file: 'site.toml' | 'token', text: string): void {
    fs.writeFileSync(this.inside('draft'), text, { mode: 0o600 });
    fs.renameSync(this.inside('draft'), this.inside(file));
  }

  /** Feed a cluster made-up runs, each given as KIND:TASKS:SECONDS. Yields their records as they end. */
  async *feed(cluster: string, workers: number, ...runs: string[]): AsyncGenerator<RunRecord> {
    const feeder = spawn('python', ['-m', 'benchmarks.parts.feeder', cluster, String(workers), ...runs], {
      cwd: path.join(__dirname, '../..'),
      env: this.environment,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    for await (const line of createInterface(feeder.stdout)) {
      yield JSON.parse(line) as RunRecord;
    }
  }

  /** Run Python with the server's environment but outside JupyterLab, and return what it prints. */
  python(...args: string[]): string {
    return execFileSync('python', args, { env: this.environment, encoding: 'utf8' });
  }

  /** The resident bytes of this server, or of a cluster's supervisor. */
  memory(cluster?: string): number {
    const record = cluster && fs.readFileSync(this.inside(`home/clusters/${cluster}/record.json`), 'utf8');
    const pid = record ? (JSON.parse(record) as { pid: number }).pid : this.process?.pid;
    return 1024 * Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid ?? 0}/status`, 'utf8'))?.[1]);
  }

  /** Start the server: on a free port the first time, and on the same port after `stop`. */
  async start(): Promise<void> {
    const output = fs.openSync(this.log, 'a');
    const config = path.join(__dirname, 'jupyter_server_config.py');
    const options = [`--config=${config}`, `--port=${this.port}`, `--ServerApp.base_url=${BASE_URL}`];
    const child = spawn('python', ['-m', 'jupyterlab', ...options], {
      cwd: this.inside('files'),
      env: this.environment,
      stdio: ['ignore', output, output],
    });
    fs.closeSync(output);
    this.process = child;
    const record = this.inside(`runtime/jpserver-${child.pid ?? 0}.json`);
    await expect(async () => {
      this.port = (JSON.parse(fs.readFileSync(record, 'utf8')) as { port: number }).port;
      expect((await fetch(`${this.url}/api`)).ok).toBe(true);
    }, `JupyterLab starts (its log is ${this.log})`).toPass({ timeout: 120_000, intervals: [200] });
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    if (this.process?.exitCode === null && this.process.kill(signal)) {
      await once(this.process, 'exit');
    }
    this.process = null;
  }

  async dispose(): Promise<void> {
    await this.stop();
    if (fs.globSync('home/clusters/*/record.json', { cwd: this.directory }).length) {
      this.python(path.join(__dirname, 'stop_clusters.py'));
    }
    fs.rmSync(this.directory, { recursive: true, maxRetries: 5 });
  }

  private inside(name: string): string {
    return path.join(this.directory, name);
  }
}
