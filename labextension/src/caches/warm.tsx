import * as React from 'react';

import { useAction } from '../components/action';
import { Failure, Loading, Warning } from '../components/notices';
import { confirmWarming } from './confirm';
import { Act, Field, FileText, submitting } from './controls';
import type { Errand, Requests } from './requests';

export function WarmForm(props: {
  requests: Requests;
  /** One that reads through the cache, if any does. */
  cluster: string | undefined;
  urls: string[];
  onBegun: (errand: Errand) => void;
  onClose: () => void;
}): React.ReactElement {
  const { requests, cluster } = props;
  const [text, setText] = React.useState(() => props.urls.map(listed).join('\n'));
  const [columns, setColumns] = React.useState('');
  const [tree, setTree] = React.useState('');
  const action = useAction();

  async function warm(): Promise<void> {
    if (cluster) {
      const request = { cluster, text, columns: columns.match(/[^\s,;"'[\]]+/g) ?? [], tree: tree.trim() || null };
      if (await confirmWarming(await requests.previewWarming(request), cluster)) {
        props.onBegun(await requests.warm(request));
      }
    }
  }

  return (
    <form className="hepdeck-Form" aria-label="Warm files" onSubmit={submitting(() => action.run(warm))}>
      {!cluster && (
        <Warning>A cluster’s workers do the warming, and none uses this cache. Start one in the sidebar.</Warning>
      )}
      <FileText value={text} onChange={setText} autoFocus />
      <div className="hepdeck-Line">
        <Field title="Columns" wide>
          <input
            required
            spellCheck={false}
            placeholder="nMuon, Muon_*"
            value={columns}
            onChange={(event) => setColumns(event.target.value)}
          />
        </Field>
        <Field title="Tree">
          <input placeholder="Events" value={tree} onChange={(event) => setTree(event.target.value)} />
        </Field>
        <Act submits off={!cluster || action.busy}>
          Warm
        </Act>
        <Act onClick={props.onClose}>Close</Act>
      </div>
      {action.busy && <Loading>Measuring the columns…</Loading>}
      {action.failure && <Failure>{action.failure}</Failure>}
    </form>
  );
}

/** The line of a list that means this file alone, whatever is in its name. */
export function listed(location: string): string {
  const [, host = '', path = '', query = ''] = /^(\w+:\/\/[^/]*)?(.*?)(\?[\w.%&-]+=.*)?$/s.exec(location) ?? [];
  const literal = host + path.replace(/[*?[]/g, '[$&]') + query;
  return /^[\w/:.@+-]+$/.test(literal) ? literal : JSON.stringify(literal);
}
