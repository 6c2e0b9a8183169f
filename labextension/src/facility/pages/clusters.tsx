import * as React from 'react';

import { Checkbox, SearchBox, TextField } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { RUN_TONES, State, type Tone } from '../../shared/components/state';
import { counted, formatBytes, formatCount, formatSeconds, formatTimeLeft } from '../../shared/format';
import { api, unwrap, type Shapes } from '../api/client';
import { Dialog, DialogButton } from '../components/dialog';
import { Card, Note, Page, Tiles, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';

type Reported = Shapes['ReportedCluster'];

const TONES: Record<Reported['state'], Tone> = { running: 'good', stopping: 'busy', silent: 'waiting', ended: 'quiet' };

export function ClustersPage({ isAdmin }: { isAdmin: boolean }): React.ReactElement {
  const paging = usePaging(25);
  const [ended, setEnded] = React.useState(false);
  const list = usePolled(
    React.useCallback(
      () => unwrap(api.GET('/api/clusters', { params: { query: { ...paging.query, ended } } })),
      [paging.query, ended],
    ),
  );
  return (
    <Page title="Clusters" about={isAdmin ? 'Every user’s, as they report themselves.' : 'Your own.'}>
      <div className="hepdeck-Row">
        <SearchBox title="Search clusters" value={paging.typed} onChange={paging.onType} />
        <Checkbox title="Ended ones too" value={ended} onChange={setEnded} />
      </div>
      <Loaded from={list} what="the clusters">
        {({ clusters, total, cores, idle_cores, queued }) => (
          <>
            <Tiles
              figures={{
                Cores: formatCount(cores),
                'Idle cores': formatCount(idle_cores),
                'Queued workers': formatCount(queued),
              }}
            />
            {total ? (
              <Table
                label="Clusters"
                items={clusters}
                keyOf={({ id }) => id}
                columns={[
                  {
                    title: 'Cluster',
                    cell: ({ cluster: { name, backend, host } }) => (
                      <>
                        {name}
                        <Note>{`${backend}, from ${host}`}</Note>
                      </>
                    ),
                  },
                  { title: 'Owner', kind: 'brief', cell: ({ owner }) => owner },
                  { title: 'State', cell: (each) => <ClusterState {...each} /> },
                  {
                    title: 'Workers',
                    kind: 'figure',
                    cell: ({ cluster }) => `${cluster.workers} of ${cluster.requested}`,
                  },
                  { title: 'Cores', kind: 'figure', cell: ({ cluster }) => formatCount(cluster.cores) },
                  {
                    title: 'Idle',
                    kind: 'figure',
                    cell: ({ state, cluster }) =>
                      state === 'ended' ? '–' : cluster.active_runs ? 'At work' : formatTimeLeft(cluster.idle_seconds),
                  },
                  isAdmin && {
                    title: 'Actions',
                    kind: 'actions',
                    cell: (each) => each.state !== 'ended' && <StopButton reported={each} onDone={list.reload} />,
                  },
                ]}
              />
            ) : (
              <Empty>No cluster is reporting.</Empty>
            )}
            <TablePager noun="clusters" paging={paging} total={total} />
          </>
        )}
      </Loaded>
      <Runs />
    </Page>
  );
}

function ClusterState({ state, seen, stop, cluster }: Reported): React.ReactElement {
  return (
    <>
      <State state={state} tone={TONES[state]} />
      {state === 'silent' && (
        <Note>
          Last heard <Timestamp time={seen} />
        </Note>
      )}
      {stop ? (
        <Note>{`Asked to stop by ${stop.by}: ${stop.reason}`}</Note>
      ) : (
        cluster.ended && <Note>{cluster.ended}</Note>
      )}
      {cluster.reasons.map(({ state, jobs, reason }) => (
        <Note key={`${state} ${reason}`}>{`${counted(jobs, 'job')} ${state}${reason && `: ${reason}`}`}</Note>
      ))}
    </>
  );
}

function StopButton({
  reported: { id, owner, cluster },
  onDone,
}: {
  reported: Reported;
  onDone: () => void;
}): React.ReactElement {
  const [reason, setReason] = React.useState('');
  const stop = () =>
    unwrap(
      api.POST('/api/clusters/{cluster}/stop', { params: { path: { cluster: String(id) } }, body: { reason } }),
    ).then(onDone);
  return (
    <DialogButton label="Stop…">
      {(close) => (
        <Dialog title={`Stop ${cluster.name} of ${owner}?`} verb="Stop" destructive onSubmit={stop} onClose={close}>
          <p>Its runs are cancelled. The owner is shown your name and your reason.</p>
          <TextField title="Reason" required maxLength={500} value={reason} onChange={setReason} />
        </Dialog>
      )}
    </DialogButton>
  );
}

function Runs(): React.ReactElement {
  const paging = usePaging(15);
  const { query } = paging;
  const list = usePolled(
    React.useCallback(() => unwrap(api.GET('/api/runs', { params: { query } })), [query]),
    5,
  );
  return (
    <Card title="Runs">
      <Loaded from={list} what="the runs">
        {({ runs, total }) =>
          total ? (
            <>
              <Table
                label="Runs"
                items={runs}
                keyOf={({ owner, run }) => `${owner} ${run.id}`}
                columns={[
                  { title: 'Started', kind: 'brief', cell: ({ run }) => <Timestamp time={run.started} /> },
                  { title: 'Cluster', cell: ({ owner, cluster }) => `${cluster} of ${owner}` },
                  {
                    title: 'State',
                    kind: 'brief',
                    cell: ({ run }) => <State state={run.state} tone={RUN_TONES[run.state]} />,
                  },
                  { title: 'Time', kind: 'figure', cell: ({ run }) => formatSeconds(run.seconds) },
                  { title: 'Entries', kind: 'figure', cell: ({ run }) => formatCount(run.entries) },
                  { title: 'From cache', kind: 'figure', cell: ({ run }) => formatBytes(run.bytes_from_cache) },
                  { title: 'From origin', kind: 'figure', cell: ({ run }) => formatBytes(run.bytes_from_origin) },
                ]}
              />
              <TablePager noun="runs" paging={paging} total={total} />
            </>
          ) : (
            <Empty>No run has been reported yet.</Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
