import { defineConfig } from '@playwright/test';
import { existsSync } from 'node:fs';
import * as path from 'node:path';

function chromium(): string {
  const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    (process.env.PATH ?? '').split(path.delimiter).map((directory) => path.join(directory, name)),
  );
  const found = process.env.HEPDECK_CHROMIUM ?? onPath.find((file) => existsSync(file));
  if (!found) {
    throw new Error('The browser tests need Chromium. Put it on PATH, or set HEPDECK_CHROMIUM to its executable.');
  }
  return found;
}

export default defineConfig({
  testDir: 'specs',
  reporter: [['list', { printSteps: true }]],
  workers: 1,
  projects: [
    { name: 'lab', testIgnore: ['facility*.spec.ts', 'oldest.spec.ts'], outputDir: 'results/lab' },
    { name: 'facility', testMatch: 'facility*.spec.ts', outputDir: 'results/facility' },
    { name: 'oldest', testMatch: 'oldest.spec.ts', outputDir: 'results/oldest' },
  ],
  forbidOnly: Boolean(process.env.CI),
  // The timeouts are generous, for a busy machine: they only bound how long a failure takes to show.
  timeout: 600_000,
  expect: { timeout: 120_000 },
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1600, height: 950 },
    screenshot: 'only-on-failure',
    // Without a graphics card, a spinner keeps a core busy.
    contextOptions: { reducedMotion: 'reduce' },
    launchOptions: {
      executablePath: chromium(),
      args: [
        '--disable-background-networking',
        '--disable-component-update',
        '--disable-gpu',
        '--disable-sync',
        '--disable-quic',
        '--no-first-run',
      ],
    },
  },
});
