import * as React from 'react';

import { TextField } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { formatBytes, formatCount, formatShare } from '../../shared/format';
import { useFetched } from '../../shared/hooks/fetched';
import { canDo } from '../abilities';
import { api, fetchOverview, unwrap, type Shapes } from '../api/client';
import { Dialog, DialogButton } from '../components/dialog';
import { JobButton } from '../components/job-dialog';
import { KeepWarm } from '../components/keep-warm';
import { Card, Page, Tiles, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';
import { cacheName, formatCpuTime, VERBS } from '../labels';
import { navigate } from '../route';

type Dataset = Shapes['DatasetSummary'];

export function DatasetPage({ id, isAdmin }: { id: string; isAdmin: boolean }): React.ReactElement {
  const paging = usePaging(25);
  const { query } = paging;
  const polled = usePolled(
    React.useCallback(async () => {
      const path = { dataset: id };
      const dataset = await unwrap(api.GET('/api/datasets/{dataset}', { params: { path } }));
      return { dataset, ...(await unwrap(api.GET('/api/datasets/{dataset}/files', { params: { path, query } }))) };
    }, [id, query]),
  );
  const dataset = polled.value?.dataset;
  const tiers = useFetched(fetchOverview).value?.caches.flatMap((cache) => cache.tiers) ?? [];
  const kinds = isAdmin ? (['warm', 'pin', 'unpin', 'verify', 'evict'] as const) : (['pin', 'unpin'] as const);
  const actions = dataset && (
    <>
      {kinds
        .filter((kind) => canDo(tiers, kind))
        .map((kind) => (
          <JobButton
            key={kind}
            label={`${VERBS[kind]}…`}
            request={{ kind, dataset: dataset.name }}
            holders={dataset.caches.map(({ cache }) => cache)}
          />
        ))}
      {dataset.editable && (
        <>
          <DialogButton label="Edit…">
            {(close) => <EditDialog dataset={dataset} onClose={close} onDone={polled.reload} />}
          </DialogButton>
          <DialogButton label="Delete…">{(close) => <DeleteDialog dataset={dataset} onClose={close} />}</DialogButton>
        </>
      )}
    </>
  );
  return (
    <Page title={dataset?.name ?? 'Dataset'} about={dataset?.description} actions={actions}>
      <Loaded from={polled} what="the dataset">
        {({ dataset, files, total }) => (
          <>
            <Tiles
              figures={{
                'Files cached': `${formatCount(dataset.files_cached)} of ${formatCount(dataset.files)}`,
                Tree: dataset.trees.join(', '),
                Owner: dataset.owner,
                Changed: <Timestamp time={dataset.changed} />,
              }}
            />
            {Object.keys(dataset.metadata).length > 0 && (
              <Card title="Metadata">
                <Tiles figures={dataset.metadata} />
              </Card>
            )}
            <Card title="Caches">
              {dataset.caches.length ? (
                <Table
                  label="Caches"
                  items={dataset.caches.map((each, index) => ({ ...each, index }))}
                  keyOf={({ index }) => index}
                  columns={[
                    { title: 'Cache', cell: cacheName },
                    { title: 'Files', kind: 'figure', cell: ({ files }) => formatCount(files) },
                    { title: 'Pinned', kind: 'figure', cell: ({ pinned }) => formatCount(pinned) },
                    { title: 'Cached', kind: 'figure', cell: ({ bytes_cached }) => formatBytes(bytes_cached) },
                    {
                      title: 'Of their bytes',
                      kind: 'figure',
                      cell: ({ bytes_cached, size }) => (size ? formatShare(bytes_cached / size) : '–'),
                    },
                    { title: 'Last used', kind: 'figure', cell: ({ last_use }) => <Timestamp time={last_use} /> },
                  ]}
                />
              ) : (
                <Empty>No cache holds any of it.</Empty>
              )}
            </Card>
            {canDo(tiers, 'warm') && (
              <KeepWarm dataset={dataset} tiers={tiers.filter((tier) => canDo([tier], 'warm'))} />
            )}
            <SharedColumns stores={dataset.caches.filter(({ seconds_saved }) => seconds_saved !== null)} />
            <Card title="Files">
              <Table
                label="Files"
                items={files}
                keyOf={({ url, tree }) => `${url} ${tree}`}
                columns={[
                  { title: 'File', cell: ({ url }) => url },
                  { title: 'Held in', cell: ({ caches }) => caches.map(cacheName).join(', ') || '–' },
                ]}
              />
              <TablePager noun="files" paging={paging} total={total} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function SharedColumns({ stores }: { stores: Shapes['Presence'][] }): React.ReactNode {
  return (
    stores.length > 0 && (
      <Card title="Shared columns">
        <Table
          label="Shared columns"
          items={stores}
          keyOf={cacheName}
          columns={[
            { title: 'Store', cell: cacheName },
            { title: 'Made by', cell: ({ made_by }) => made_by.join(', ') },
            { title: 'Used by', cell: ({ used_by }) => used_by.join(', ') || '–' },
            { title: 'CPU time saved', kind: 'figure', cell: ({ seconds_saved }) => formatCpuTime(seconds_saved ?? 0) },
          ]}
        />
      </Card>
    )
  );
}

function EditDialog(props: { dataset: Dataset; onClose: () => void; onDone: () => void }): React.ReactElement {
  const { id, name, description, owner, changed } = props.dataset;
  const [body, setBody] = React.useState({ name, description, owner, changed });
  const save = () =>
    unwrap(api.PATCH('/api/datasets/{dataset}', { params: { path: { dataset: String(id) } }, body })).then(
      props.onDone,
    );
  return (
    <Dialog title={`Edit ${name}`} verb="Save" onSubmit={save} onClose={props.onClose}>
      <TextField title="Name" required value={body.name} onChange={(name) => setBody({ ...body, name })} />
      <TextField
        title="Description"
        value={body.description}
        onChange={(description) => setBody({ ...body, description })}
      />
      <TextField title="Owner" required value={body.owner} onChange={(owner) => setBody({ ...body, owner })} />
    </Dialog>
  );
}

function DeleteDialog({
  dataset: { id, name },
  onClose,
}: {
  dataset: Dataset;
  onClose: () => void;
}): React.ReactElement {
  const remove = () =>
    unwrap(api.DELETE('/api/datasets/{dataset}', { params: { path: { dataset: String(id) } } })).then(() =>
      navigate('datasets'),
    );
  return (
    <Dialog title={`Delete ${name}?`} verb="Delete" destructive onSubmit={remove} onClose={onClose}>
      <p>Notebooks that ask for it will fail. No file and no cache is touched.</p>
    </Dialog>
  );
}
