import * as React from 'react';

/** A horizontal bar that is filled to `share`, from 0 to 1. */
export function ShareBar(props: { label: string; share: number; role?: 'meter' | 'progressbar' }): React.ReactElement {
  const percent = Math.min(100, 100 * props.share);
  return (
    <div className="hepdeck-ShareBar" role={props.role ?? 'meter'} aria-label={props.label} aria-valuenow={percent}>
      <div style={{ width: `${percent}%` }} />
    </div>
  );
}
