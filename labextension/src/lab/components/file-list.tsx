/** The text field in which the user lists files, and the syntax of its lines. */

import * as React from 'react';

import { Field } from '../../shared/components/fields';

export function FileListField(props: {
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
        placeholder={
          'root://host//store/data/*.root\nURLs, paths or patterns, one a line or as a Python list\nOr rucio:SCOPE:NAME, or opendata:RECORD'
        }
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

/** Return the line of a file list that matches only this file, with wildcards escaped and quotes where needed. */
export function fileListLine(location: string): string {
  const [, host = '', path = '', query = ''] = /^(\w+:\/\/[^/]*)?(.*?)(\?[\w.%&-]+=.*)?$/s.exec(location) ?? [];
  const literal = host + path.replace(/[*?[]/g, '[$&]') + query;
  return /^[\w/:.@+-]+$/.test(literal) ? literal : JSON.stringify(literal);
}
