import * as React from 'react';

import { Empty } from '../../components/notices';
import { formatBytes, formatCount, formatShare } from '../../format';
import { answer, api, type Shapes } from '../api/client';
import { go } from '../frame/address';
import { Dialog, Opener } from '../frame/dialog';
import { Card, Moment, Page, Text, Tiles } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Pages, Table, usePaging } from '../frame/table';
import { placeOf } from './datasets';
import { JobButton, VERBS } from './job-dialog';

type Dataset = Shapes['DatasetSummary'];

export function DatasetPage({ id, isAdmin }: { id: string; isAdmin: boolean }): React.ReactElement {
  const paging = usePaging(25);
  const { query } = paging;
  const seen = usePolled(
    React.useCallback(async () => {
      const path = { dataset: id };
      const dataset = await answer(api.GET('/api/datasets/{dataset}', { params: { path } }));
      return { dataset, ...(await answer(api.GET('/api/datasets/{dataset}/files', { params: { path, query } }))) };
    }, [id, query]),
  );
  const dataset = seen.value?.dataset;
  const kinds = isAdmin ? (['warm', 'pin', 'unpin', 'verify', 'evict'] as const) : (['pin', 'unpin'] as const);
  const actions = dataset && (
    <>
      {kinds.map((kind) => (
        <JobButton key={kind} label={`${VERBS[kind]}…`} request={{ kind, dataset: dataset.name }} />
      ))}
      {dataset.editable && (
        <>
          <Opener label="Edit…">{(close) => <Edit dataset={dataset} onClose={close} onDone={seen.reload} />}</Opener>
          <Opener label="Delete…">{(close) => <Delete dataset={dataset} onClose={close} />}</Opener>
        </>
      )}
    </>
  );
  return (
    <Page title={dataset?.name ?? 'Dataset'} about={dataset?.description} actions={actions}>
      <Loaded from={seen} what="the dataset">
        {({ dataset, files, total }) => (
          <>
            <Tiles
              figures={{
                'Files cached': `${formatCount(dataset.files_cached)} of ${formatCount(dataset.files)}`,
                Tree: dataset.trees.join(', '),
                Owner: dataset.owner,
                Changed: <Moment time={dataset.changed} />,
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
                    { title: 'Cache', cell: placeOf },
                    { title: 'Files', kind: 'figure', cell: ({ files }) => formatCount(files) },
                    { title: 'Pinned', kind: 'figure', cell: ({ pinned }) => formatCount(pinned) },
                    { title: 'Cached', kind: 'figure', cell: ({ bytes_cached }) => formatBytes(bytes_cached) },
                    {
                      title: 'Of their bytes',
                      kind: 'figure',
                      cell: ({ bytes_cached, size }) => (size ? formatShare(bytes_cached / size) : '–'),
                    },
                    { title: 'Last used', kind: 'figure', cell: ({ last_use }) => <Moment time={last_use} /> },
                  ]}
                />
              ) : (
                <Empty>No cache holds any of it.</Empty>
              )}
            </Card>
            <Card title="Files">
              <Table
                label="Files"
                items={files}
                keyOf={({ url, tree }) => `${url} ${tree}`}
                columns={[
                  { title: 'File', cell: ({ url }) => url },
                  { title: 'Held in', cell: ({ caches }) => caches.map(placeOf).join(', ') || '–' },
                ]}
              />
              <Pages noun="files" paging={paging} total={total} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Edit(props: { dataset: Dataset; onClose: () => void; onDone: () => void }): React.ReactElement {
  const { id, name, description, owner } = props.dataset;
  const [body, setBody] = React.useState({ name, description, owner });
  const save = () =>
    answer(api.PATCH('/api/datasets/{dataset}', { params: { path: { dataset: String(id) } }, body })).then(
      props.onDone,
    );
  return (
    <Dialog title={`Edit ${name}`} verb="Save" onSubmit={save} onClose={props.onClose}>
      <Text title="Name" required value={body.name} onChange={(name) => setBody({ ...body, name })} />
      <Text
        title="Description"
        value={body.description}
        onChange={(description) => setBody({ ...body, description })}
      />
      <Text title="Owner" required value={body.owner} onChange={(owner) => setBody({ ...body, owner })} />
    </Dialog>
  );
}

function Delete({ dataset: { id, name }, onClose }: { dataset: Dataset; onClose: () => void }): React.ReactElement {
  const remove = () =>
    answer(api.DELETE('/api/datasets/{dataset}', { params: { path: { dataset: String(id) } } })).then(() =>
      go('datasets'),
    );
  return (
    <Dialog title={`Delete ${name}?`} verb="Delete" grave onSubmit={remove} onClose={onClose}>
      <p>Notebooks that ask for it will fail. No file and no cache is touched.</p>
    </Dialog>
  );
}
