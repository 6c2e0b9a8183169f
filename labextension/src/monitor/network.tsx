import * as React from 'react';

import { current } from '../activity/history';
import { formatRate } from '../format';
import { Lines, type Chart } from './lines';
import { View, type ViewProps } from './view';

const CHART: Chart = {
  label: 'Network traffic against time',
  lines: [{ measure: 'network_rate', label: 'Origins and partial results', color: '--hepdeck-network-color' }],
  format: formatRate,
  formatTick: formatRate,
};

export function NetworkView({ history, period }: ViewProps): React.ReactElement {
  return (
    <View title="Network" summary={history.workers.size > 0 && `${formatRate(current(history, 'network_rate'))} now`}>
      <Lines chart={CHART} floor={1e6} history={history} period={period} />
    </View>
  );
}
