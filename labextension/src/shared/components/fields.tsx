/** The fields of a form. */

import { HTMLSelect, InputGroup, searchIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

export function Field(props: React.PropsWithChildren<{ title: string; wide?: boolean }>): React.ReactElement {
  return (
    <label className="hepdeck-Input" data-wide={props.wide}>
      <span>{props.title}</span>
      {props.children}
    </label>
  );
}

export function TextField(
  props: { title: string; value: string; onChange: (value: string) => void } & Pick<
    React.InputHTMLAttributes<HTMLInputElement>,
    'placeholder' | 'required' | 'maxLength' | 'type' | 'autoComplete'
  >,
): React.ReactElement {
  const { title, onChange, ...attributes } = props;
  return (
    <Field title={title} wide>
      <input spellCheck={false} {...attributes} onChange={(event) => onChange(event.target.value)} />
    </Field>
  );
}

export function Checkbox(props: {
  title: string;
  value: boolean;
  onChange: (value: boolean) => void;
}): React.ReactElement {
  return (
    <label className="hepdeck-Checkbox">
      <input type="checkbox" checked={props.value} onChange={(event) => props.onChange(event.target.checked)} />
      {props.title}
    </label>
  );
}

export function SelectField(props: {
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

export function optionsFromNames(names: readonly string[]): { value: string; label: string }[] {
  return names.map((name) => ({ value: name, label: name }));
}

/** Return menu options from an object that maps each value to its label. */
export function optionsFromLabels(labels: Record<string, string>): { value: string; label: string }[] {
  return Object.entries(labels).map(([value, label]) => ({ value, label }));
}

export function SearchBox(props: {
  title: string;
  value: string;
  onChange: (value: string) => void;
}): React.ReactElement {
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

/** Wrap a form's submit handler so that the browser does not submit the form itself. */
export function submitHandler(handle: () => void): (event: React.FormEvent) => void {
  return (event) => {
    event.preventDefault();
    handle();
  };
}
