/** What a view shows in place of its content, or beside it. */

import * as React from 'react';

export function Empty({ children }: React.PropsWithChildren): React.ReactElement {
  return <p className="hepdeck-Notice">{children}</p>;
}

export function Loading({ children }: React.PropsWithChildren): React.ReactElement {
  return (
    <p className="hepdeck-Notice" role="status">
      <span className="hepdeck-Spinner" />
      {children}
    </p>
  );
}

export function Warning({ children }: React.PropsWithChildren): React.ReactElement {
  return <div className="hepdeck-Warning">{children}</div>;
}

export function Failure({ children }: React.PropsWithChildren): React.ReactElement {
  return (
    <div className="hepdeck-Failure" role="alert">
      {children}
    </div>
  );
}
