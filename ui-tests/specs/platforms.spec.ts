import { expect } from '@playwright/test';

import { test as base } from '../support/fixtures';
import { Tour } from '../support/notebook';
import { QUICK_ROOT } from '../support/server';
import { withTestbed } from '../support/testbed';

interface Platforms {
  variables: NodeJS.ProcessEnv;
  lambda: Record<'bucket' | 'endpoint', string>;
  oscar: Record<'bucket' | 'endpoint' | 'key_file', string>;
}

const test = base.extend<{ platforms: Platforms }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  platforms: ({}, use) =>
    withTestbed('platforms', (ready) => (ready instanceof Error ? Promise.reject(ready) : use(ready as Platforms))),
  variables: ({ platforms }, use) => use({ ...platforms.variables, ...QUICK_ROOT }),
});

test('one cell runs on Spark, Lambda and OSCAR, and shows in the same panels', async ({ page, ui, platforms }) => {
  const { lambda, oscar } = platforms;
  const backends: { title: string; name: string; fields: Record<string, string> }[] = [
    { title: 'Spark', name: 'spark', fields: {} },
    { title: 'AWS Lambda', name: 'lambda', fields: { Bucket: lambda.bucket, 'Lambda endpoint': lambda.endpoint } },
    {
      title: 'OSCAR',
      name: 'oscar',
      fields: { Bucket: oscar.bucket, 'MinIO endpoint': oscar.endpoint, 'Signing key file': oscar.key_file },
    },
  ];
  const tour = new Tour(page);
  await ui.openSidebar();
  await tour.open();

  for (const { title, name, fields } of backends) {
    await test.step(title, async () => {
      await ui.pick(title);
      await ui.start({ Workers: '1', ...fields });
      await tour.select('connect');
      await ui.press(name, 'Connect');
      await expect(tour.activeCell).toContainText(`hepdeck.connect("${name}")`);
      await tour.finished();
      await ui.press(name, 'Monitor');

      await tour.write('cluster.RDataFrame(1000, npartitions=2).Define("x", "rdfentry_").Sum("x").GetValue()');
      await tour.run();
      await expect(tour.activeCell.locator('.jp-OutputArea')).toContainText('499500', { timeout: 240_000 });
      await expect(ui.latestRun).toContainText('Done');
      await expect(ui.latestRun.locator('[data-field=entries] data')).toHaveText('1,000');
      await expect(ui.latestRun.getByText('GB-seconds')).toHaveCount(Number(name === 'lambda'));
      await ui.expectWorkers(name, { requested: 1, ready: 1 });
      await ui.screenshot(name);
      await ui.stop(name);
    });
  }
});
