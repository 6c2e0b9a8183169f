import * as React from 'react';

import { current } from '../activity/history';
import { counted, formatBytes } from '../format';
import { Lines, type Chart } from './lines';
import { View, type ViewProps } from './view';

const CHART: Chart = {
  label: 'Cores in use against time',
  lines: [{ measure: 'cpu', label: 'Cores in use', color: '--hepdeck-cpu-color' }],
  format: (cores) => cores.toFixed(1),
  formatTick: String,
};

export function CpuView({ history, period }: ViewProps): React.ReactElement {
  const workers = history.workers.size;
  const cores = `${CHART.format(current(history, 'cpu'))} of ${counted(workers, 'core')}`;
  return (
    <View title="CPU" summary={workers > 0 && `${cores} and ${formatBytes(current(history, 'memory'))} of memory now`}>
      <Lines chart={CHART} floor={Math.max(workers, 1)} history={history} period={period} />
    </View>
  );
}
