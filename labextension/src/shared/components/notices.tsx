/** The empty, loading, warning and failed states of a view. */

import * as React from 'react';

import type { Action } from '../hooks/action';
import { ActionButton } from './button';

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

export function Warnings({ texts }: { texts: readonly string[] | undefined }): React.ReactNode {
  return texts?.map((text) => <Warning key={text}>{text}</Warning>);
}

export function Failure({ children }: React.PropsWithChildren): React.ReactElement {
  return (
    <div className="hepdeck-Failure" role="alert">
      {children}
    </div>
  );
}

/** Why an action failed, if it did. It is scrolled into view, and can be dismissed. */
export function ActionFailure({ action }: { action: Action }): React.ReactNode {
  const { failure, dismiss } = action;
  const box = React.useRef<HTMLDivElement>(null);
  React.useEffect(() => {
    box.current?.scrollIntoView({ block: 'nearest' });
  }, [failure]);
  return (
    failure && (
      <div ref={box} className="hepdeck-Failure" role="alert">
        <button type="button" className="hepdeck-Dismiss" aria-label="Dismiss" title="Dismiss" onClick={dismiss} />
        {failure}
      </div>
    )
  );
}

export function Retry(props: { failure: string; onRetry: () => void }): React.ReactElement {
  return (
    <Failure>
      <p>{props.failure}</p>
      <ActionButton onClick={props.onRetry}>Try again</ActionButton>
    </Failure>
  );
}
