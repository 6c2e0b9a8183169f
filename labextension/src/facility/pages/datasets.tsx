import * as React from 'react';

import { Checkbox, Field, SearchBox, TextField } from '../../shared/components/fields';
import { Empty, Warnings } from '../../shared/components/notices';
import { ShareBar } from '../../shared/components/share-bar';
import { counted, formatBytes, formatCount } from '../../shared/format';
import { api, unwrap, type Shapes } from '../api/client';
import { Dialog, DialogButton } from '../components/dialog';
import { Note, Page } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';
import { cacheName } from '../labels';
import { link } from '../route';

export function DatasetsPage(): React.ReactElement {
  const paging = usePaging(25);
  const { query } = paging;
  const list = usePolled(
    React.useCallback(() => unwrap(api.GET('/api/datasets', { params: { query } })), [query]),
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
      actions={
        <DialogButton label="Import…">{(close) => <ImportDialog onClose={close} onDone={list.reload} />}</DialogButton>
      }
    >
      <SearchBox title="Search datasets" value={paging.typed} onChange={paging.onType} />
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
                        <Note>{description}</Note>
                      </>
                    ),
                  },
                  { title: 'Owner', kind: 'brief', cell: ({ owner }) => owner },
                  {
                    title: 'Held in',
                    cell: ({ caches }) =>
                      caches
                        .slice(0, 3)
                        .map((each) => `${cacheName(each)}: ${formatBytes(each.bytes_cached)}`)
                        .join(', ') || '–',
                  },
                  {
                    title: 'Files cached',
                    kind: 'figure',
                    cell: ({ name, files, files_cached, share }) => (
                      <>
                        {formatCount(files_cached)} of {formatCount(files)}
                        <ShareBar label={`Cached files of ${name}`} share={share} />
                      </>
                    ),
                  },
                ]}
              />
              <TablePager noun="datasets" paging={paging} total={total} />
            </>
          ) : (
            <Empty>{query.search ? 'No dataset matches.' : 'No datasets yet. Import some.'}</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function ImportDialog(props: { onClose: () => void; onDone: () => void }): React.ReactElement {
  const [form, setForm] = React.useState({ text: '', name: '', tree: '', description: '', replace: false });
  const [checked, setChecked] = React.useState<{ form: typeof form; outcome: Shapes['ImportOutcome'] } | null>(null);
  // The form may have been edited while it was being checked.
  const preview = checked?.form === form ? checked.outcome : null;
  const change = (changes: Partial<typeof form>) => setForm((before) => ({ ...before, ...changes }));

  async function submit(): Promise<boolean> {
    const body = { ...form, name: form.name || null, tree: form.tree || null, dry_run: !preview };
    setChecked({ form, outcome: await unwrap(api.POST('/api/datasets', { body })) });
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
      <TextField title="Name, for a list" value={form.name} onChange={(name) => change({ name })} />
      <TextField title="Tree, where none is given" value={form.tree} onChange={(tree) => change({ tree })} />
      <TextField title="Description" value={form.description} onChange={(description) => change({ description })} />
      <Checkbox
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
      <Warnings texts={preview?.remarks} />
    </Dialog>
  );
}
