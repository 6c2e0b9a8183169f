import { expect, test } from 'vitest';

import { changedOptions, formSchema, restoredValues } from '../src/lab/launcher/fields';

function offer(properties: object) {
  const $defs = { Flavour: { type: 'string', enum: ['espresso', 'workday'] } };
  return { name: 'site', title: 'Site', description: null, unavailable: null, options_schema: { properties, $defs } };
}

const SITE = offer({
  workers: { type: 'integer', maximum: 8, default: 2, title: 'Workers' },
  queue: { anyOf: [{ type: 'string' }, { type: 'null' }], default: 'short' },
  cache: { anyOf: [{ type: 'string' }, { type: 'null' }], default: null },
  flavour: { $ref: '#/$defs/Flavour', default: 'espresso' },
  exclusive: { type: 'boolean', default: true },
});

test('an option that may be None gets a plain field, and a real choice of types stays', () => {
  const either = { anyOf: [{ type: 'string' }, { type: 'integer' }] };
  const properties = {
    cache: { anyOf: [{ type: 'string' }, { type: 'null' }], default: null, title: 'Cache' },
    cores: { anyOf: [{ type: 'integer', minimum: 1 }, { type: 'null' }], default: 4 },
    either,
  };
  expect(formSchema(offer(properties)).properties).toEqual({
    name: { type: 'string', title: 'Name' },
    cache: { type: 'string', title: 'Cache' },
    cores: { type: 'integer', minimum: 1, default: 4 },
    either,
  });
});

test('only what differs from the defaults is sent', () => {
  const values = { name: 'mine', workers: 0, queue: 'short', flavour: 'espresso', exclusive: false };
  expect(changedOptions(SITE, values)).toEqual({ workers: 0, exclusive: false });
});

test('an emptied field means None where it may, and stays empty when remembered', () => {
  const options = changedOptions(SITE, {});
  expect(options).toEqual({ queue: null });
  expect(restoredValues(SITE, options)).toStrictEqual({ values: { queue: undefined }, dropped: [] });
});

test('what a changed profile does not allow is dropped by name, and the rest stays', () => {
  expect(restoredValues(SITE, { workers: 9, flavour: 'tomorrow', gone: 1, cache: 'off', exclusive: false })).toEqual({
    values: { cache: 'off', exclusive: false },
    dropped: ['Workers', 'flavour', 'gone'],
  });
  expect(restoredValues(SITE, { flavour: 'workday' }).values).toEqual({ flavour: 'workday' });
});
