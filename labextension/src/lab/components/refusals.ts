/** Words a refusal of options for a form, whose user sees the fields' titles and not their names in Python. */

import type { RJSFSchema, RJSFValidationError } from '@rjsf/utils';

import { formatCount } from '../../shared/format';

type Fields = Readonly<Record<string, RJSFSchema | undefined>>;

// A line of the server's begins with the option that it is about, if there is one.
const SUBJECT = /^([a-z][a-z\d_]*)(?:\.\w+)*(?=: | \()/gm;
// Elsewhere an option has an underscore, or its value follows in brackets. What is in quotes was typed by the user.
const MENTION = /(?<!\w)'[^'\n]*'|(?<![\w/.-])[a-z][a-z\d]*(?:(?:_[a-z\d]+)+|(?= \(\d))/g;

/** Return the server's `message` with the titles of `fields` in place of their names. */
export function withTitles(message: string, fields: Fields): string {
  const titleOf = (name: string) => fields[name]?.title;
  return message
    .replace(MENTION, (name: string, at: number) => {
      const title = message.startsWith(':', at + name.length) ? undefined : titleOf(name);
      return title ? `“${title}”` : name;
    })
    .replace(SUBJECT, (whole, name: string) => titleOf(name) ?? whole);
}

/** Return the names of the options that the server's `message` refuses. */
export function refusedOptions(message: string): string[] {
  return [...message.matchAll(SUBJECT)].flatMap(([, name]) => name ?? []);
}

/** Return a sentence for a fault that the page's own validator has found in a field. */
export function wordingOf({ name, params, message }: Pick<RJSFValidationError, 'name' | 'params' | 'message'>): string {
  const { limit = 0, type } = (params ?? {}) as { limit?: number; type?: string };
  const number = Number.isInteger(limit) ? formatCount(limit) : String(limit);
  const sentences: Record<string, string | undefined> = {
    required: 'Fill this in.',
    minimum: `Enter at least ${number}.`,
    maximum: `Enter at most ${number}.`,
    exclusiveMinimum: `Enter more than ${number}.`,
    exclusiveMaximum: `Enter less than ${number}.`,
    type: { integer: 'Enter a whole number.', number: 'Enter a number.' }[type ?? ''],
    enum: 'Choose one from the list.',
    pattern: 'This is too long, or has a character that is not allowed.',
  };
  return sentences[name ?? ''] ?? `This ${message ?? 'is not allowed'}.`;
}
