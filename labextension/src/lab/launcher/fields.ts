/** Converts between a backend's options and the fields of the launcher's form. */

import { JSONExt, type ReadonlyJSONObject } from '@lumino/coreutils';
import type { RJSFSchema } from '@rjsf/utils';
import { customizeValidator } from '@rjsf/validator-ajv8';

import type { BackendInfo } from '../api/shapes';

export type Values = ReadonlyJSONObject;

export const VALIDATOR = customizeValidator<Values>();

export function optionsOf(backend: BackendInfo): [string, RJSFSchema][] {
  return Object.entries((backend.options_schema.properties ?? {}) as Record<string, RJSFSchema>);
}

/** The schema of the launcher's form: the cluster's name, then the backend's options. */
export function formSchema(backend: BackendInfo): RJSFSchema {
  const fields = optionsOf(backend).map(([key, field]) => [key, withoutNull(field)] as const);
  return {
    ...backend.options_schema,
    // pydantic fills these two with the name and docstring of a Python class, which the form should not show.
    title: '',
    description: '',
    properties: { name: { type: 'string', title: 'Name' }, ...Object.fromEntries(fields) },
  };
}

/**
 * Return the options to send and to save: only those that differ from the defaults, so that a site's new default
 * applies.
 */
export function changedOptions(backend: BackendInfo, values: Values): Values {
  const changes = optionsOf(backend).flatMap(([key, field]) => {
    // An emptied field means None where that is allowed, and otherwise the default.
    const value = values[key] ?? null;
    const isDefault = JSONExt.deepEqual(value, field.default ?? null);
    return isDefault || (value === null && !allows(backend, field, null)) ? [] : [[key, value] as const];
  });
  return Object.fromEntries(changes);
}

/** Return the form's values for saved options, and the titles of the options that the backend no longer allows. */
export function restoredValues(backend: BackendInfo, remembered: Values): { values: Values; dropped: string[] } {
  const fields = new Map(optionsOf(backend));
  const values: Record<string, unknown> = {};
  const dropped = [];
  for (const [key, value] of Object.entries(remembered)) {
    const field = fields.get(key);
    if (field && !field.readOnly && allows(backend, field, value)) {
      // To RJSF, undefined is an emptied field, and a missing key is a field that takes its default.
      values[key] = value ?? undefined;
    } else {
      dropped.push(field?.title ?? key);
    }
  }
  return { values: values as Values, dropped };
}

/** Return the values of a form that nobody has changed. */
export function defaultValues(backend: BackendInfo): Values {
  return Object.fromEntries(optionsOf(backend).map(([key, field]) => [key, field.default ?? undefined])) as Values;
}

function allows(backend: BackendInfo, field: RJSFSchema, value: unknown): boolean {
  const { $defs } = backend.options_schema as RJSFSchema;
  return !VALIDATOR.rawValidation({ $defs, ...field }, value as Values).errors?.length;
}

/** Unwrap `str | None`, which pydantic writes as anyOf and RJSF would show as a menu of types. Empty means None. */
function withoutNull(field: RJSFSchema): RJSFSchema {
  const { anyOf, default: preset, ...rest } = field;
  const [only, ...others] = anyOf?.filter((choice) => typeof choice === 'boolean' || choice.type !== 'null') ?? [];
  if (typeof only !== 'object' || others.length) {
    return field;
  }
  return { ...only, ...rest, ...(preset === null || preset === undefined ? {} : { default: preset }) };
}
