import { test as galata } from '@jupyterlab/galata';

import { Server } from './server';
import { HepdeckUi } from './ui';

/** Galata's `test`, with a real server for each test in place of Galata's mocks, which assume the base URL "/". */
export const test = galata.extend<{ variables: NodeJS.ProcessEnv; server: Server; ui: HepdeckUi }>({
  variables: {},
  server: async ({ variables }, use, testInfo) => {
    const server = new Server(testInfo.outputPath('jupyterlab.log'), variables);
    try {
      await server.start();
      await use(server);
    } finally {
      await server.dispose();
    }
  },
  baseURL: ({ server }, use) => use(server.url),
  extraHTTPHeaders: ({ server }, use) => use({ Authorization: `token ${server.token}` }),
  ui: async ({ page, server }, use, testInfo) => {
    const ui = new HepdeckUi(page, testInfo);
    await ui.load(`${server.url}/lab`);
    await use(ui);
  },
  autoGoto: false,
  tmpPath: '',
  kernels: null,
  sessions: null,
  terminals: null,
  mockConfig: false,
  mockSettings: false,
  mockState: false,
  mockUser: false,
});
