import * as React from 'react';

import { Field, Search } from '../../caches/controls';
import { Bar } from '../../caches/usage';
import { Empty, Warning } from '../../components/notices';
import { counted, formatBytes, formatCount } from '../../format';
import { answer, api, type Shapes } from '../api/client';
import { link } from '../frame/address';
import { Dialog, Opener } from '../frame/dialog';
import { Aside, Page, Text, Tick } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Pages, Table, usePaging } from '../frame/table';

export function DatasetsPage(): React.ReactElement {
  const paging = usePaging(25);
  const { query } = paging;
  const list = usePolled(
    React.useCallback(() => answer(api.GET('/api/datasets', { params: { query } })), [query]),
    5,
  );
  return (
    <Page
      title="Datasets"
      about={
        <>
          In a notebook: <code>cluster.RDataFrame(hepdeck.dataset("name"))</code>
        </>
      }
      actions={<Opener label="Import…">{(close) => <Import onClose={close} onDone={list.reload} />}</Opener>}
    >
      <Search title="Search datasets" value={paging.typed} onChange={paging.onType} />
      <Loaded from={list} what="the datasets">
        {({ datasets, total }) =>
          total ? (
            <>
              <Table
                label="Datasets"
                items={datasets}
                keyOf={({ id }) => id}
                columns={[
                  {
                    title: 'Dataset',
                    cell: ({ id, name, description }) => (
                      <>
                        <a href={link('datasets', { id })}>{name}</a>
                        <Aside>{description}</Aside>
                      </>
                    ),
                  },
                  { title: 'Owner', kind: 'brief', cell: ({ owner }) => owner },
                  {
                    title: 'Held in',
                    cell: ({ caches }) =>
                      caches
                        .slice(0, 3)
                        .map((each) => `${placeOf(each)}: ${formatBytes(each.bytes_cached)}`)
                        .join(', ') || '–',
                  },
                  {
                    title: 'Files cached',
                    kind: 'figure',
                    cell: ({ name, files, files_cached, share }) => (
                      <>
                        {formatCount(files_cached)} of {formatCount(files)}
                        <Bar label={`Cached files of ${name}`} share={share} />
                      </>
                    ),
                  },
                ]}
              />
              <Pages noun="datasets" paging={paging} total={total} />
            </>
          ) : (
            <Empty>{query.search ? 'No dataset matches.' : 'No datasets yet. Import some.'}</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

export function placeOf({ cache, node }: { cache: string; node?: string | null }): string {
  return node ? `${cache} on ${node}` : cache;
}

function Import(props: { onClose: () => void; onDone: () => void }): React.ReactElement {
  const [form, setForm] = React.useState({ text: '', name: '', tree: '', description: '', replace: false });
  const [checked, setChecked] = React.useState<{ form: typeof form; outcome: Shapes['ImportOutcome'] } | null>(null);
  // The form may have been edited while it was being checked.
  const preview = checked?.form === form ? checked.outcome : null;
  const change = (changes: Partial<typeof form>) => setForm((before) => ({ ...before, ...changes }));

  async function submit(): Promise<boolean> {
    const body = { ...form, name: form.name || null, tree: form.tree || null, dry_run: !preview };
    setChecked({ form, outcome: await answer(api.POST('/api/datasets', { body })) });
    props.onDone();
    return preview !== null;
  }

  return (
    <Dialog title="Import datasets" verb={preview ? 'Import' : 'Check'} onSubmit={submit} onClose={props.onClose}>
      <Field title="A list of files, ROOT’s JSON specification or a coffea fileset" wide>
        <textarea required rows={5} value={form.text} onChange={(event) => change({ text: event.target.value })} />
      </Field>
      <input
        type="file"
        aria-label="Take it from a file"
        onChange={(event) => void event.target.files?.[0]?.text().then((text) => change({ text }))}
      />
      <Text title="Name, for a list" value={form.name} onChange={(name) => change({ name })} />
      <Text title="Tree, where none is given" value={form.tree} onChange={(tree) => change({ tree })} />
      <Text title="Description" value={form.description} onChange={(description) => change({ description })} />
      <Tick
        title="Replace datasets of the same names"
        value={form.replace}
        onChange={(replace) => change({ replace })}
      />
      <p role="status">
        {preview?.datasets
          .map(
            ({ name, files, replaced }) => `${replaced ? 'Replaces' : 'Adds'} ${name}, with ${counted(files, 'file')}.`,
          )
          .join(' ')}
      </p>
      {preview?.remarks.map((remark) => (
        <Warning key={remark}>{remark}</Warning>
      ))}
    </Dialog>
  );
}
