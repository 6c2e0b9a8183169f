import type { FieldTemplateProps } from '@rjsf/utils';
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
