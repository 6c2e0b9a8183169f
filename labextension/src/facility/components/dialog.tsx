import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { submitHandler } from '../../shared/components/fields';
import { Failure } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';

/**
 * A modal form. It closes once `onSubmit` succeeds. On a failure it stays open, with the error and the user's input.
 */
export function Dialog(
  props: React.PropsWithChildren<{
    title: string;
    verb: string;
    /** Whether the submit button destroys something. */
    destructive?: boolean;
    disabled?: boolean;
    /** Resolve to false to keep the dialog open for a next step. */
    onSubmit: () => Promise<unknown>;
    onClose: () => void;
  }>,
): React.ReactElement {
  const dialog = React.useRef<HTMLDialogElement>(null);
  const heading = React.useRef<HTMLHeadingElement>(null);
  const title = React.useId();
  const action = useAction();
  React.useEffect(() => dialog.current?.showModal(), []);
  // The browser restores the focus only if the dialog is closed through close(), not merely unmounted.
  const close = () => dialog.current?.close();
  const disabled = props.disabled === true || action.busy;

  async function submit(): Promise<void> {
    if ((await props.onSubmit()) === false) {
      // Move the focus off the button, so that a second Enter does not confirm a preview that nobody has read.
      heading.current?.focus();
    } else {
      close();
    }
  }

  return (
    <dialog ref={dialog} aria-labelledby={title} data-destructive={props.destructive} onClose={props.onClose}>
      <form className="hepdeck-Form" onSubmit={(event) => submitHandler(() => !disabled && action.run(submit))(event)}>
        <h2 ref={heading} id={title} tabIndex={-1}>
          {props.title}
        </h2>
        {props.children}
        {action.failure && <Failure>{action.failure}</Failure>}
        {/* The second click of a double click would confirm a preview too. */}
        <footer onClickCapture={(event) => event.detail > 1 && event.preventDefault()}>
          {action.busy && <span className="hepdeck-Spinner" role="status" aria-label="Working" />}
          <ActionButton onClick={close}>Cancel</ActionButton>
          <ActionButton submit disabled={disabled}>
            {props.verb}
          </ActionButton>
        </footer>
      </form>
    </dialog>
  );
}

/** A button, and the dialog that it opens. */
export function DialogButton(props: {
  label: string;
  disabled?: boolean;
  title?: string;
  children: (close: () => void) => React.ReactNode;
}): React.ReactElement {
  const [open, setOpen] = React.useState(false);
  return (
    <>
      <ActionButton disabled={props.disabled} title={props.title} onClick={() => setOpen(true)}>
        {props.label}
      </ActionButton>
      {open && props.children(() => setOpen(false))}
    </>
  );
}
