import { Button, HTMLSelect, InputGroup, searchIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Failure } from '../components/notices';

export function Field(props: React.PropsWithChildren<{ title: string; wide?: boolean }>): React.ReactElement {
  return (
    <label className="hepdeck-Input" data-wide={props.wide}>
      <span>{props.title}</span>
      {props.children}
    </label>
  );
}

export function Choice(props: {
  title: string;
  value: string;
  options: { value: string; label: string }[];
  wide?: boolean;
  onChange: (value: string) => void;
}): React.ReactElement {
  return (
    <Field title={props.title} wide={props.wide}>
      <HTMLSelect
        aria-label={props.title}
        value={props.value}
        options={props.options}
        onChange={(event) => props.onChange(event.target.value)}
      />
    </Field>
  );
}

export function named(names: readonly string[]): { value: string; label: string }[] {
  return names.map((name) => ({ value: name, label: name }));
}

export function Search(props: { title: string; value: string; onChange: (value: string) => void }): React.ReactElement {
  return (
    <InputGroup
      className="hepdeck-Search"
      type="text"
      aria-label={props.title}
      placeholder={props.title}
      spellCheck={false}
      rightIcon={searchIcon}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    />
  );
}

/** A button that stays focusable while it cannot be used, so that the keyboard keeps its place. */
export function Act(
  props: React.PropsWithChildren<{ off?: boolean; submits?: boolean; title?: string; onClick?: () => void }>,
): React.ReactElement {
  return (
    <Button
      className="hepdeck-Button"
      type={props.submits ? 'submit' : 'button'}
      title={props.title}
      aria-disabled={props.off}
      onClick={(event) => (props.off ? event.preventDefault() : props.onClick?.())}
    >
      {props.children}
    </Button>
  );
}

export function FileText(props: {
  value: string;
  onChange: (value: string) => void;
  autoFocus?: boolean;
}): React.ReactElement {
  return (
    <Field title="Files" wide>
      <textarea
        aria-label="Files"
        rows={3}
        wrap="off"
        required
        spellCheck={false}
        autoFocus={props.autoFocus}
        placeholder={'root://host//store/data/*.root\nURLs, paths or patterns, one a line or as a Python list'}
        value={props.value}
        onChange={(event) => props.onChange(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === 'Enter' && (event.shiftKey || event.ctrlKey || event.metaKey)) {
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }
        }}
      />
    </Field>
  );
}

export function Retry(props: { failure: string; onRetry: () => void }): React.ReactElement {
  return (
    <Failure>
      <p>{props.failure}</p>
      <Act onClick={props.onRetry}>Try again</Act>
    </Failure>
  );
}

/** A handler for a form that the page deals with itself. */
export function submitting(handle: () => void): (event: React.FormEvent) => void {
  return (event) => {
    event.preventDefault();
    handle();
  };
}
