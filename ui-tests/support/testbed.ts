import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

import { QUICK_ROOT } from './server';

/**
 * Run a module of the testbed during `use`, which gets the JSON that it prints when ready, or an Error if it exits
 * first.
 */
export async function withTestbed(module: string, use: (ready: unknown) => Promise<void>): Promise<void> {
  const child = spawn('python', ['-m', `hepdeck_testbed.${module}`], { env: { ...process.env, ...QUICK_ROOT } });
  const closed = once(child, 'close');
  const stderr = text(child.stderr);
  const first = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  await use(first.done ? new Error(await stderr) : JSON.parse(first.value));
  child.stdin.end();
  await closed;
}
