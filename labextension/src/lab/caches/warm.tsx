import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Field, submitHandler, TextField } from '../../shared/components/fields';
import { Failure, Loading, Warning } from '../../shared/components/notices';
import { useAction } from '../../shared/hooks/action';
import type { DataClient } from '../api/data-client';
import type { BackgroundOperation } from '../api/shapes';
import { FileListField, fileListLine } from '../components/file-list';
import { confirmWarming } from './confirm';

export function WarmForm(props: {
  dataClient: DataClient;
  /** The name of a cluster that reads through the cache, if there is one. */
  cluster: string | undefined;
  urls: string[];
  onStarted: (operation: BackgroundOperation) => void;
  onClose: () => void;
}): React.ReactElement {
  const { dataClient, cluster } = props;
  const [text, setText] = React.useState(() => props.urls.map(fileListLine).join('\n'));
  const [columns, setColumns] = React.useState('');
  const [tree, setTree] = React.useState('');
  const action = useAction();

  async function warm(): Promise<void> {
    if (cluster) {
      const request = { cluster, text, columns: columns.match(/[^\s,;"'[\]]+/g) ?? [], tree: tree.trim() || null };
      if (await confirmWarming(await dataClient.previewWarming(request), cluster)) {
        props.onStarted(await dataClient.warm(request));
      }
    }
  }

  return (
    <form className="hepdeck-Form" aria-label="Warm files" onSubmit={submitHandler(() => action.run(warm))}>
      {!cluster && (
        <Warning>A cluster’s workers do the warming, and none uses this cache. Start one in the sidebar.</Warning>
      )}
      <FileListField value={text} onChange={setText} autoFocus />
      <div className="hepdeck-Row">
        <TextField title="Columns" required placeholder="nMuon, Muon_*" value={columns} onChange={setColumns} />
        <Field title="Tree">
          <input placeholder="Events" value={tree} onChange={(event) => setTree(event.target.value)} />
        </Field>
        <ActionButton submit disabled={!cluster || action.busy}>
          Warm
        </ActionButton>
        <ActionButton onClick={props.onClose}>Close</ActionButton>
      </div>
      {action.busy && <Loading>Measuring the columns…</Loading>}
      {action.failure && <Failure>{action.failure}</Failure>}
    </form>
  );
}
