import { expect, test } from 'vitest';

import { formSchema } from '../src/sidebar/fields';

test('an option that may be None gets a plain box, and a real choice of types stays', () => {
  const either = { anyOf: [{ type: 'string' }, { type: 'integer' }] };
  const properties = {
    cache: { anyOf: [{ type: 'string' }, { type: 'null' }], default: null, title: 'Cache' },
    cores: { anyOf: [{ type: 'integer', minimum: 1 }, { type: 'null' }], default: 4 },
    either,
  };
  expect(formSchema({ name: 'local', title: 'Local', options_schema: { properties } }).properties).toEqual({
    name: { type: 'string', title: 'Name' },
    cache: { type: 'string', title: 'Cache' },
    cores: { type: 'integer', minimum: 1, default: 4 },
    either,
  });
});
