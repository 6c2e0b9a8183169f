import type { RJSFSchema } from '@rjsf/utils';

import type { BackendInfo } from '../api/shapes';

type Field = NonNullable<RJSFSchema['properties']>[string];

/** The schema of the launcher's form: the cluster's name, then the backend's options. */
export function formSchema(backend: BackendInfo): RJSFSchema {
  const options = backend.options_schema as RJSFSchema;
  const fields = Object.entries(options.properties ?? {}).map(([key, field]) => [key, withoutNull(field)] as const);
  return {
    ...options,
    // These are the name and docstring of a Python class.
    title: '',
    description: '',
    properties: { name: { type: 'string', title: 'Name' }, ...Object.fromEntries(fields) },
  };
}

/** pydantic writes `str | None` as anyOf, for which RJSF would show a menu of types. An empty box says None. */
function withoutNull(field: Field): Field {
  if (typeof field === 'boolean' || !field.anyOf) {
    return field;
  }
  const { anyOf, default: preset, ...rest } = field;
  const [only, ...others] = anyOf.filter((choice) => typeof choice === 'boolean' || choice.type !== 'null');
  if (typeof only !== 'object' || others.length) {
    return field;
  }
  return { ...only, ...rest, ...(preset === null || preset === undefined ? {} : { default: preset }) };
}
