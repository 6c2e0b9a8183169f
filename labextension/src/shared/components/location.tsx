import * as React from 'react';

/** A URL or path that is truncated at its start if it does not fit, since the end distinguishes it from others. */
export function Location({ url }: { url: string }): React.ReactElement {
  return (
    <span className="hepdeck-Location" title={url}>
      <bdi dir="ltr">{url}</bdi>
    </span>
  );
}

/** A list of files, each with an optional note on the right. `children` are further items. */
export function LocationList(
  props: { files: readonly { url: string; note?: string }[] } & React.HTMLAttributes<HTMLUListElement>,
): React.ReactElement {
  const { files, children, ...attributes } = props;
  return (
    <ul {...attributes} className="hepdeck-LocationList">
      {files.map(({ url, note }, index) => (
        <li key={index}>
          <Location url={url} />
          <span>{note}</span>
        </li>
      ))}
      {children}
    </ul>
  );
}
