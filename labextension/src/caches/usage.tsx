import * as React from 'react';

import { counted, formatBytes, formatShare } from '../format';
import type { TierUsage } from './requests';

/** How full each tier is, on each node. */
export function Usage({ tiers }: { tiers: TierUsage[] }): React.ReactElement {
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
      {used !== null && limit ? <Bar label={`Space used in ${place}`} share={used / limit} /> : null}
      <div>{facts.filter(Boolean).join(' · ')}</div>
    </li>
  );
}

export function Bar(props: { label: string; share: number; role?: 'meter' | 'progressbar' }): React.ReactElement {
  const percent = Math.min(100, 100 * props.share);
  return (
    <div className="hepdeck-Bar" role={props.role ?? 'meter'} aria-label={props.label} aria-valuenow={percent}>
      <div style={{ width: `${percent}%` }} />
    </div>
  );
}

/** A URL or path that loses its beginning where it does not fit, since its end tells it from others. */
export function Location({ url }: { url: string }): React.ReactElement {
  return (
    <span className="hepdeck-Location" title={url}>
      <bdi dir="ltr">{url}</bdi>
    </span>
  );
}
