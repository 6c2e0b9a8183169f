import * as React from 'react';

import { Warning } from '../../../shared/components/notices';
import { counted, formatBytes, formatRate, formatShare } from '../../../shared/format';
import type { Chart, Run } from '../../api/shapes';
import { usePanelData, type PanelProps } from '../context';
import { LegendItem, TableHead } from '../heading';
import { isAllReused } from '../runs/figures';
import { LineChart } from './lines';
import { MEASURES } from './measures';

const QUERY_PART = { charts: { cache: {} } };
const CACHES = ['disk', 'bucket', 'xcache'] as const;

type Source = (typeof CACHES)[number] | 'origin';
type Bytes = Record<Source, number>;

export function CachePanel({ context }: PanelProps): React.ReactNode {
  const data = usePanelData(context, QUERY_PART);
  const chart = data?.charts.cache;
  const run = data?.runs[0];
  const bytes = run ? bytesOfRun(run) : bytesOfPeriod(chart);
  // Show only the tiers that have served something: most clusters have one.
  const used = CACHES.filter((tier) => bytes[tier] > 0 || (chart?.sums[tier] ?? 0) > 0).join();
  const sources = React.useMemo(() => ['origin', ...((used || 'disk').split(',') as Source[])] as const, [used]);
  if (!chart) {
    return null;
  }
  const scope = run ? 'Latest run' : 'This period';
  const all = Object.values(bytes).reduce((sum, part) => sum + part);
  return (
    <div className="hepdeck-Monitor-columns">
      <section className="hepdeck-Monitor-charts">
        <h3 title={scope}>
          {all
            ? `${formatShare(1 - bytes.origin / all)} hit rate, ${formatBytes(bytes.origin)} from origin`
            : run && isAllReused(run)
              ? 'All reused, so no file was needed'
              : 'Nothing read'}
        </h3>
        {run && <CacheWarnings run={run} />}
        <LineChart chart={chart} measures={sources} period={data.period} onZoom={context.selection.zoomTo} />
      </section>
      {all > 0 && (
        <section>
          <table className="hepdeck-Figures" aria-label="Sources">
            <TableHead titles={[scope, 'Read', 'Share', 'Now']} />
            <tbody>
              {sources.map((source) => (
                <tr key={source} data-source={source}>
                  <th scope="row">
                    <LegendItem color={MEASURES[source].color}>{MEASURES[source].label}</LegendItem>
                  </th>
                  <td>
                    <data value={bytes[source]}>{formatBytes(bytes[source])}</data>
                  </td>
                  <td>{formatShare(bytes[source] / all)}</td>
                  <td>{formatRate(chart.now[source] ?? 0)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      )}
    </div>
  );
}

function bytesOfRun(run: Run): Bytes {
  const { bytes_from_bucket: bucket, bytes_from_xcache: xcache } = run;
  return { disk: run.bytes_from_cache - bucket - xcache, bucket, xcache, origin: run.bytes_from_origin };
}

/** Return the bytes of the whole period. Other tools' tasks read through the cache too, but belong to no run. */
function bytesOfPeriod(chart: Chart | undefined): Bytes {
  return { disk: 0, bucket: 0, xcache: 0, origin: 0, ...chart?.sums };
}

function CacheWarnings({ run }: { run: Run }): React.ReactElement {
  return (
    <>
      {run.cache_faults > 0 && (
        <Warning>
          {counted(run.cache_faults, 'cache fault')}: the origin stood in, so the result is right. If this goes on,
          check the cache's space and permissions.
        </Warning>
      )}
      {run.opens_unchecked > 0 && <Warning>Read offline: no origin confirmed that the files are unchanged.</Warning>}
    </>
  );
}
