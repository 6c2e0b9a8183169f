import * as React from 'react';

/** The title of a part of a panel, with its main figures or its controls on the right. */
export function SectionHeading({
  title,
  children,
}: React.PropsWithChildren<{ title: React.ReactNode }>): React.ReactElement {
  return (
    <header>
      <h3>{title}</h3>
      <span className="hepdeck-Monitor-summary">{children}</span>
    </header>
  );
}

/** One entry of a legend. `color` is a CSS variable. */
export function LegendItem(props: React.PropsWithChildren<{ color: string }>): React.ReactElement {
  return (
    <span className="hepdeck-LegendItem">
      <span className="hepdeck-LegendItem-swatch" style={{ background: `var(${props.color})` }} />
      {props.children}
    </span>
  );
}

/** The head of a table with plain titles. */
export function TableHead({ titles }: { titles: readonly string[] }): React.ReactElement {
  return (
    <thead>
      <tr>
        {titles.map((title) => (
          <th key={title} scope="col">
            {title}
          </th>
        ))}
      </tr>
    </thead>
  );
}
