import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

/** A button that stays focusable while it is disabled, so that keyboard users keep their place. */
export function ActionButton(
  props: React.PropsWithChildren<{ disabled?: boolean; submit?: boolean; title?: string; onClick?: () => void }>,
): React.ReactElement {
  return (
    <Button
      className="hepdeck-Button"
      type={props.submit ? 'submit' : 'button'}
      title={props.title}
      aria-disabled={props.disabled}
      onClick={(event) => (props.disabled ? event.preventDefault() : props.onClick?.())}
    >
      {props.children}
    </Button>
  );
}
