/** The layout components of the facility's pages. */

import * as React from 'react';

import { formatTimestamp } from '../../shared/format';

/** A page, with `actions` beside its title. The title takes the focus on arrival, so that a screen reader reads it. */
export function Page(
  props: React.PropsWithChildren<{ title: string; about?: React.ReactNode; actions?: React.ReactNode }>,
): React.ReactElement {
  const heading = React.useRef<HTMLHeadingElement>(null);
  React.useEffect(() => heading.current?.focus(), []);
  React.useEffect(() => {
    document.title = `${props.title} · hepdeck facility`;
  }, [props.title]);
  return (
    <>
      <header className="hepdeck-Title">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            {props.title}
          </h1>
          {props.about && <p>{props.about}</p>}
        </div>
        {props.actions && <div className="hepdeck-Row">{props.actions}</div>}
      </header>
      {props.children}
    </>
  );
}

export function Card(props: React.PropsWithChildren<{ title: string; aside?: React.ReactNode }>): React.ReactElement {
  return (
    <section className="hepdeck-Card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** A row of figures, each labelled with its key. */
export function Tiles({ figures }: { figures: Record<string, React.ReactNode> }): React.ReactElement {
  return (
    <dl className="hepdeck-Tiles">
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name} data-field={name}>
          <dt>{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Timestamp({ time }: { time: number | null | undefined }): React.ReactNode {
  if (time === null || time === undefined) {
    return '–';
  }
  const date = new Date(1000 * time);
  return (
    <time dateTime={date.toISOString()} title={date.toString()}>
      {formatTimestamp(time)}
    </time>
  );
}

/** A secondary line of text, in a smaller grey font. */
export function Note({ children }: React.PropsWithChildren): React.ReactElement {
  return <div className="hepdeck-Note">{children}</div>;
}
