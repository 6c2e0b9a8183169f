import * as React from 'react';

import type { History } from '../activity/history';
import type { Period } from '../activity/period';

export interface ViewProps {
  history: History;
  period: Period;
}

/** The frame of each of the monitor's four views. */
export function View(props: React.PropsWithChildren<{ title: string; summary: React.ReactNode }>): React.ReactElement {
  return (
    <section className="hepdeck-View" aria-label={props.title}>
      <header>
        <h3>{props.title}</h3>
        <span className="hepdeck-View-summary">{props.summary}</span>
      </header>
      {props.children}
    </section>
  );
}

/** One entry of a legend. `color` is a CSS variable. */
export function Key(props: React.PropsWithChildren<{ color: string }>): React.ReactElement {
  return (
    <span className="hepdeck-Key">
      <span className="hepdeck-Key-swatch" style={{ background: `var(${props.color})` }} />
      {props.children}
    </span>
  );
}
