/** The facility under a real JupyterHub, and its users' pages and kernels. */

import type { Kernel } from '@jupyterlab/services';
import { test as base, type Browser, type Page } from '@playwright/test';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

import { QUICK_ROOT } from './server';

interface Site {
  url: string;
  password: string;
  files: string[];
  log: string;
  folder: string;
  variables: Record<string, string>;
}

export const test = base.extend<{ site: Site; hasAccounts: boolean }>({
  hasAccounts: [false, { option: true }],
  site: async ({ hasAccounts }, use, testInfo) => {
    const child = spawn(
      'python',
      ['-m', 'hepdeck_testbed.facility_demo', '--json', ...(hasAccounts ? ['--accounts'] : [])],
      {
        env: { ...process.env, ...QUICK_ROOT },
        stdio: ['pipe', 'pipe', 'inherit'],
      },
    );
    const closed = once(child, 'close');
    const first = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    const site = JSON.parse(String(first.value)) as Site;
    await use(site);
    if (testInfo.status !== 'passed') {
      console.log(readFileSync(site.log, 'utf8').slice(-6000));
    }
    child.stdin.end();
    await closed;
  },
});

export async function signIn(browser: Browser, site: Site, name: string, path: string): Promise<Page> {
  const context = await browser.newContext({
    colorScheme: process.env.HEPDECK_SCREENSHOTS === 'dark' ? 'dark' : 'light',
  });
  const page = await context.newPage();
  await page.goto(site.url + path);
  await page.getByLabel('Username').fill(name);
  await page.getByLabel('Password').fill(site.password);
  await page.getByRole('button', { name: 'Sign in' }).click();
  return page;
}

/** Start a kernel in the user's JupyterLab. The returned function runs code there, and returns its output or error. */
export async function kernelOf(page: Page): Promise<(code: string) => Promise<string>> {
  await page.locator('.jp-Launcher').waitFor({ timeout: 180_000 });
  const kernel = await page.evaluateHandle<Kernel.IKernelConnection>(() =>
    window.jupyterapp.serviceManager.kernels.startNew(),
  );
  return (code) =>
    kernel.evaluate(async (kernel, code) => {
      const future = kernel.requestExecute({ code });
      let printed = '';
      future.onIOPub = ({ content }) => {
        printed += 'text' in content && content.name === 'stdout' ? String(content.text) : '';
      };
      const { content } = await future.done;
      return content.status === 'error' ? content.evalue : printed;
    }, code);
}
