/** A picker for the facility's registered datasets. It renders nothing at a site without a facility. */

import * as React from 'react';

import { SearchBox } from '../../shared/components/fields';
import { Empty, Failure, Retry } from '../../shared/components/notices';
import { counted, formatBytes } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import { useFetched } from '../../shared/hooks/fetched';
import { useLastValue } from '../../shared/hooks/last-value';
import type { Client } from '../api/client';
import type { components } from '../api/schema';

type Shapes = components['schemas'];

const SHOWN = 50;

export function RegisteredDatasets(props: {
  client: Client;
  open: boolean;
  onPick: (text: string, tree: string) => void;
}): React.ReactNode {
  const { client } = props;
  const [open, setOpen] = React.useState(props.open);
  const [search, setSearch] = React.useState('');
  const action = useAction();
  const { value, failure, reload } = useFetched(
    React.useCallback(
      () => get<Shapes['Register']>(client, 'register', { search, limit: String(SHOWN) }),
      [client, search],
    ),
  );
  const page = useLastValue(value)?.page;
  if (!page && !failure) {
    return null;
  }

  async function pick(name: string): Promise<void> {
    const { files, trees, replicas } = await get<Shapes['RegisteredDefinition']>(client, 'register/definition', {
      name,
    });
    const [tree, ...others] = trees;
    if (!tree || others.length > 0) {
      throw new Error(`The files of ${name} have trees of different names. Use hepdeck.dataset() in a notebook.`);
    }
    // A list of files has no place for replicas.
    const lines = Object.keys(replicas).length > 0 ? [`registered:${name}`] : files;
    props.onPick(lines.map((line) => (/^[\w/:.+-]+$/.test(line) ? line : JSON.stringify(line))).join('\n'), tree);
    setOpen(false);
  }

  return (
    <details
      className="hepdeck-Registered"
      open={open}
      aria-busy={action.busy}
      onToggle={({ currentTarget }) => {
        if (currentTarget.open && !open) {
          reload();
        }
        setOpen(currentTarget.open);
      }}
    >
      <summary>Registered datasets</summary>
      <SearchBox title="Search the registered datasets" value={search} onChange={setSearch} />
      {action.failure && <Failure>{action.failure}</Failure>}
      {failure || !page ? (
        <Retry failure={failure ?? ''} onRetry={reload} />
      ) : page.total === 0 ? (
        <Empty>{search ? 'No dataset matches.' : 'None yet. Register some with hepdeck dataset import.'}</Empty>
      ) : (
        <ul aria-label="Registered datasets">
          {page.datasets.map((dataset) => (
            <li key={dataset.id}>
              <button
                className="hepdeck-Link"
                title={`${dataset.description}\nOwner: ${dataset.owner}`.trim()}
                onClick={() => action.run(() => pick(dataset.name))}
              >
                {dataset.name}
              </button>
              <span>{cached(dataset)}</span>
            </li>
          ))}
          {page.total > SHOWN && <li>Search to find the other {counted(page.total - SHOWN, 'dataset')}.</li>}
        </ul>
      )}
    </details>
  );
}

function get<T>(client: Client, path: string, query: Record<string, string>): Promise<T> {
  return client.json('GET', `${path}?${new URLSearchParams(query).toString()}`);
}

function cached({ files, files_cached: held, caches: [fullest] }: Shapes['DatasetSummary']): string {
  const all = counted(files, 'file');
  return fullest
    ? `${held.toLocaleString('en')} of ${all} cached · ${formatBytes(fullest.bytes_cached)} in ${fullest.cache}`
    : `${all} · nothing cached`;
}
