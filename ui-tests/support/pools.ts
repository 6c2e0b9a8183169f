import { execFileSync } from 'node:child_process';

import { test as base } from './fixtures';
import { QUICK_ROOT } from './server';
import { withTestbed } from './testbed';

/** The testbed's real HTCondor and Slurm. */
export class Pools {
  constructor(readonly variables: NodeJS.ProcessEnv) {}

  /** Run a command of HTCondor or Slurm, and return its output. */
  run(command: string, ...args: string[]): string {
    return execFileSync(command, args, { env: { ...process.env, ...this.variables }, encoding: 'utf8' }).trim();
  }

  /** The IDs of all jobs in both queues. */
  queued(): string {
    return this.run('condor_q', '-allusers', '-af', 'ClusterId') + this.run('squeue', '--noheader', '--format=%i');
  }
}

/** A `test` whose JupyterLab can submit to the pools. They start once, for all tests. */
export const test = base.extend<{ pools: Pools }, { poolsOrReason: Pools | string }>({
  poolsOrReason: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      await withTestbed('batch', (ready) =>
        use(ready instanceof Error ? ready.message : new Pools(ready as NodeJS.ProcessEnv)),
      );
    },
    { scope: 'worker', timeout: 600_000 },
  ],
  pools: async ({ poolsOrReason }, use, testInfo) => {
    if (typeof poolsOrReason === 'string') {
      const reason = `HTCondor and Slurm cannot be had here. ${poolsOrReason}`;
      if (process.env.CI !== 'true') {
        console.warn(reason);
        testInfo.skip(true, reason);
      }
      throw new Error(reason);
    }
    await use(poolsOrReason);
  },
  variables: ({ pools }, use) => use({ ...pools.variables, ...QUICK_ROOT }),
});
