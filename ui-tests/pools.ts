import { execFileSync } from 'node:child_process';

import { test as base } from './fixtures';
import { QUICK_ROOT } from './server';
import { serving } from './testbed';

/** The testbed's real HTCondor and Slurm. */
export class Pools {
  constructor(readonly variables: NodeJS.ProcessEnv) {}

  /** The output of one of their commands. */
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
      await serving('batch', (told) =>
        use(told instanceof Error ? told.message : new Pools(told as NodeJS.ProcessEnv)),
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
