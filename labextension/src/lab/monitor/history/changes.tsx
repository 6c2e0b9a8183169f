/** What differs between two runs, or the steps of one. */

import * as React from 'react';

import { counted, formatCount } from '../../../shared/format';
import type { ChangeSection, ProvenanceSummary } from './requests';

const SIGNS = { '-': 'earlier', '+': 'later', ' ': undefined } as const;

export function Changes(props: { sections: ChangeSection[]; resultsDiffer: boolean }): React.ReactElement {
  const changed = props.sections.filter(({ total }) => total);
  const same = props.sections.filter(({ total }) => !total).map(({ title }) => title.toLowerCase());
  return (
    <section aria-label="What differs">
      <h3>What differs</h3>
      {changed.map(({ title, changes, total }) => (
        <React.Fragment key={title}>
          <h4>
            {title}
            <small>{counted(total, 'change')}</small>
          </h4>
          <ul className="hepdeck-Changes" aria-label={title} tabIndex={0}>
            {changes.map(({ name, kind, lines }, at) => (
              <li key={at}>
                <span className="hepdeck-Changes-name">{name}</span> <small>{kind}</small>
                {lines.map(({ sign, text }, line) => (
                  <code key={line} data-run={SIGNS[sign]}>
                    <span>{sign === '-' ? '−' : sign}</span>
                    {text}
                  </code>
                ))}
              </li>
            ))}
            {total > changes.length && <li>and {formatCount(total - changes.length)} more</li>}
          </ul>
        </React.Fragment>
      ))}
      {same.length > 0 && (
        <p className="hepdeck-Advice">
          The {new Intl.ListFormat('en').format(same)} are the same.
          {!changed.length &&
            props.resultsDiffer &&
            ' So the code depends on something that is not recorded, such as the time or a file whose path it puts together.'}
        </p>
      )}
    </section>
  );
}

export function Steps({ steps, step_count }: ProvenanceSummary): React.ReactElement {
  return (
    <section aria-label="Steps">
      <h3>Steps</h3>
      <ul className="hepdeck-Changes" aria-label="Steps" tabIndex={0}>
        {steps.map((step, at) => (
          <li key={at}>
            <code>{step}</code>
          </li>
        ))}
        {step_count > steps.length && <li>and {formatCount(step_count - steps.length)} more</li>}
      </ul>
    </section>
  );
}
