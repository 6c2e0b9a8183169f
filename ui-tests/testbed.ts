import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

import { QUICK_ROOT } from './server';

/** Runs a module of the testbed during `use`, which gets the JSON that it prints when ready, or why it has ended. */
export async function serving(module: string, use: (told: unknown) => Promise<void>): Promise<void> {
  const child = spawn('python', ['-m', `hepdeck_testbed.${module}`], { env: { ...process.env, ...QUICK_ROOT } });
  const closed = once(child, 'close');
  const complaints = text(child.stderr);
  const first = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  await use(first.done ? new Error(await complaints) : JSON.parse(first.value));
  child.stdin.end();
  await closed;
}
