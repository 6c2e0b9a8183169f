/** What every page is laid out with. */

import * as React from 'react';

import { formatMoment } from '../../format';

/** `actions` stand beside the title. Arriving on a page puts the focus there, so a screen reader says where one is. */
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
        {props.actions && <div className="hepdeck-Line">{props.actions}</div>}
      </header>
      {props.children}
    </>
  );
}

export function Card(props: React.PropsWithChildren<{ title: string; aside?: React.ReactNode }>): React.ReactElement {
  return (
    <section className="hepdeck-Panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** A row of figures, by their names. */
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

export function Moment({ time }: { time: number | null | undefined }): React.ReactNode {
  if (time === null || time === undefined) {
    return '–';
  }
  const date = new Date(1000 * time);
  return (
    <time dateTime={date.toISOString()} title={date.toString()}>
      {formatMoment(time)}
    </time>
  );
}

/** A second, quieter line in a cell. */
export function Aside({ children }: React.PropsWithChildren): React.ReactElement {
  return <div className="hepdeck-Aside">{children}</div>;
}

export function Tick(props: { title: string; value: boolean; onChange: (value: boolean) => void }): React.ReactElement {
  return (
    <label className="hepdeck-Tick">
      <input type="checkbox" checked={props.value} onChange={(event) => props.onChange(event.target.checked)} />
      {props.title}
    </label>
  );
}

export function Text(
  props: { title: string; value: string; onChange: (value: string) => void } & Pick<
    React.InputHTMLAttributes<HTMLInputElement>,
    'placeholder' | 'required' | 'maxLength' | 'type' | 'autoComplete'
  >,
): React.ReactElement {
  const { title, onChange, ...attributes } = props;
  return (
    <label className="hepdeck-Input" data-wide>
      <span>{title}</span>
      <input spellCheck={false} {...attributes} onChange={(event) => onChange(event.target.value)} />
    </label>
  );
}
