import { defineConfig } from '@playwright/test';

import tests from './playwright.config';

export default defineConfig({ ...tests, projects: [{ testMatch: '*.bench.ts', outputDir: 'results/bench' }] });
