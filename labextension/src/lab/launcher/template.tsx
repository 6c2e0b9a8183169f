import type { FieldTemplateProps } from '@rjsf/utils';
import * as React from 'react';

import type { Values } from './fields';

/**
 * A field with a real label. JupyterLab's own template does not tie the title to the input, which screen readers need.
 */
export function FieldTemplate(props: FieldTemplateProps<Values>): React.ReactElement {
  const { id, label, schema, children, errors } = props;
  if (schema.type === 'object') {
    return children;
  }
  return (
    <div className="hepdeck-Field">
      {/* A checkbox has its own label. */}
      {schema.type !== 'boolean' && <label htmlFor={id}>{label}</label>}
      {children}
      {errors}
      {schema.description && <small id={`${id}__description`}>{schema.description}</small>}
    </div>
  );
}
