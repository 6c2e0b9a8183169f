/** How the launcher's form draws a field. */

import type { FieldTemplateProps, WidgetProps } from '@rjsf/utils';
import * as React from 'react';

import type { Values } from './fields';

/** JupyterLab's own shows a field's title without tying it to the box, which leaves screen readers guessing. */
export function FieldTemplate(props: FieldTemplateProps<Values>): React.ReactElement {
  const { id, label, schema, children, errors } = props;
  if (schema.type === 'object') {
    return children;
  }
  return (
    <div className="hepdeck-Field">
      {/* A checkbox brings its own. */}
      {schema.type !== 'boolean' && <label htmlFor={id}>{label}</label>}
      {children}
      {errors}
      {schema.description && <small id={`${id}__description`}>{schema.description}</small>}
    </div>
  );
}

/** A list of words, such as hosts, in one box. The sidebar has no room for a row of buttons for each. */
export function ListWidget(props: WidgetProps<Values>): React.ReactElement {
  const [text, setText] = React.useState(() => ((props.value ?? []) as string[]).join(' '));
  return (
    <input
      id={props.id}
      aria-describedby={`${props.id}__description`}
      placeholder="Separated by spaces or commas"
      readOnly={props.readonly}
      value={text}
      onChange={({ target }) => {
        setText(target.value);
        props.onChange(target.value.split(/[\s,]+/).filter(Boolean));
      }}
    />
  );
}
