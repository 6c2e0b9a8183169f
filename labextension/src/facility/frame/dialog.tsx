import * as React from 'react';

import { Act, submitting } from '../../caches/controls';
import { useAction } from '../../components/action';
import { Failure } from '../../components/notices';

/** A modal form. It closes once `onSubmit` has succeeded, and otherwise stays, with the reason and all that was typed. */
export function Dialog(
  props: React.PropsWithChildren<{
    title: string;
    verb: string;
    /** Whether the button destroys something. */
    grave?: boolean;
    off?: boolean;
    /** It may give false, to stay open for a next step. */
    onSubmit: () => Promise<unknown>;
    onClose: () => void;
  }>,
): React.ReactElement {
  const dialog = React.useRef<HTMLDialogElement>(null);
  const heading = React.useRef<HTMLHeadingElement>(null);
  const title = React.useId();
  const action = useAction();
  React.useEffect(() => dialog.current?.showModal(), []);
  // The browser gives the focus back only to a dialog that it closes itself.
  const close = () => dialog.current?.close();
  const off = props.off === true || action.busy;

  async function submit(): Promise<void> {
    if ((await props.onSubmit()) === false) {
      // Off the button, so that a second Enter does not confirm a preview that nobody has read.
      heading.current?.focus();
    } else {
      close();
    }
  }

  return (
    <dialog ref={dialog} aria-labelledby={title} data-grave={props.grave} onClose={props.onClose}>
      <form className="hepdeck-Form" onSubmit={(event) => submitting(() => !off && action.run(submit))(event)}>
        <h2 ref={heading} id={title} tabIndex={-1}>
          {props.title}
        </h2>
        {props.children}
        {action.failure && <Failure>{action.failure}</Failure>}
        {/* The second click of a double click would confirm a preview too. */}
        <footer onClickCapture={(event) => event.detail > 1 && event.preventDefault()}>
          {action.busy && <span className="hepdeck-Spinner" role="status" aria-label="Working" />}
          <Act onClick={close}>Cancel</Act>
          <Act submits off={off}>
            {props.verb}
          </Act>
        </footer>
      </form>
    </dialog>
  );
}

/** A button, and the dialog that it opens. */
export function Opener(props: {
  label: string;
  off?: boolean;
  title?: string;
  children: (close: () => void) => React.ReactNode;
}): React.ReactElement {
  const [open, setOpen] = React.useState(false);
  return (
    <>
      <Act off={props.off} title={props.title} onClick={() => setOpen(true)}>
        {props.label}
      </Act>
      {open && props.children(() => setOpen(false))}
    </>
  );
}
