import * as React from 'react';

import type { RunRecord } from '../api/shapes';
import { counted, formatBytes, formatRate, formatShare } from '../format';
import { Lines, type Chart } from './lines';
import { View, type ViewProps } from './view';

const CHART: Chart = {
  label: 'Reads from the cache and from the origin against time',
  lines: [
    { measure: 'cache_rate', label: 'From cache', color: '--hepdeck-cache-color' },
    { measure: 'origin_rate', label: 'From origin', color: '--hepdeck-origin-color' },
  ],
  format: formatRate,
  formatTick: formatRate,
};

export function CacheView({ history, period }: ViewProps): React.ReactElement {
  const run = history.runs.at(-1);
  return (
    <View title="Cache" summary={run && summaryOf(run)}>
      {run && run.cache_faults > 0 && (
        <p className="hepdeck-Warning">
          {counted(run.cache_faults, 'cache fault')}: the cache was corrupt, full or unwritable, so the origin stood in.
          The result is right. If this goes on, check the space and permissions of the cache directory.
        </p>
      )}
      <Lines chart={CHART} floor={1e6} history={history} period={period} />
    </View>
  );
}

function summaryOf(run: RunRecord): string {
  return `Latest run: ${formatShare(run.hit_rate)} hit rate, ${formatBytes(run.bytes_from_origin)} from origin`;
}
