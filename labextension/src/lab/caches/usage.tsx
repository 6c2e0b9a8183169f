import * as React from 'react';

import { Location } from '../../shared/components/location';
import { ShareBar } from '../../shared/components/share-bar';
import { counted, formatBytes, formatShare } from '../../shared/format';
import type { TierUsage } from '../api/shapes';

/** How full each tier is, on each node. */
export function TierUsageList({ tiers }: { tiers: TierUsage[] }): React.ReactElement {
  return (
    <ul className="hepdeck-Tiers" aria-label="Usage" tabIndex={tiers.length > 2 ? 0 : undefined}>
      {tiers.map((tier) => (
        <Tier key={`${tier.kind} ${tier.node ?? ''}`} {...tier} />
      ))}
    </ul>
  );
}

function Tier(tier: TierUsage): React.ReactElement {
  const { bytes_used: used, limit, files, bytes_pinned: pinned, bytes_hit: hit, bytes_missed: missed } = tier;
  const place = tier.node ?? tier.location;
  const size = used === null ? 'Size unknown' : formatBytes(used) + (limit ? ` of ${formatBytes(limit)}` : '');
  const facts = [
    files !== null && counted(files, 'file'),
    pinned && `${formatBytes(pinned)} pinned`,
    hit !== null &&
      missed !== null &&
      hit + missed > 0 &&
      `hit rate ${formatShare(hit / (hit + missed))}, with ${formatBytes(missed)} from origins`,
  ];
  return (
    <li>
      <header>
        <b>{tier.kind}</b>
        <Location url={place} />
        <span data-field="size">{size}</span>
      </header>
      {used !== null && limit ? <ShareBar label={`Space used in ${place}`} share={used / limit} /> : null}
      <div>{facts.filter(Boolean).join(' · ')}</div>
    </li>
  );
}
