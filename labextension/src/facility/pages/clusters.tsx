import * as React from 'react';

import { Search } from '../../caches/controls';
import { Empty } from '../../components/notices';
import { State, type Tone } from '../../components/state';
import { counted, formatBytes, formatCount, formatSeconds, formatTimeLeft } from '../../format';
import { TONES as RUN_TONES } from '../../runs/figures';
import { answer, api, type Shapes } from '../api/client';
import { Dialog, Opener } from '../frame/dialog';
import { Aside, Card, Moment, Page, Text, Tick, Tiles } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Pages, Table, usePaging } from '../frame/table';

type Reported = Shapes['ReportedCluster'];

const TONES: Record<Reported['state'], Tone> = { running: 'good', stopping: 'busy', silent: 'waiting', ended: 'quiet' };

export function ClustersPage({ isAdmin }: { isAdmin: boolean }): React.ReactElement {
  const paging = usePaging(25);
  const [ended, setEnded] = React.useState(false);
  const list = usePolled(
    React.useCallback(
      () => answer(api.GET('/api/clusters', { params: { query: { ...paging.query, ended } } })),
      [paging.query, ended],
    ),
  );
  return (
    <Page title="Clusters" about={isAdmin ? 'Every user’s, as they report themselves.' : 'Your own.'}>
      <div className="hepdeck-Line">
        <Search title="Search clusters" value={paging.typed} onChange={paging.onType} />
        <Tick title="Ended ones too" value={ended} onChange={setEnded} />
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
                        <Aside>{`${backend}, from ${host}`}</Aside>
                      </>
                    ),
                  },
                  { title: 'Owner', kind: 'brief', cell: ({ owner }) => owner },
                  { title: 'State', cell: (each) => <Standing {...each} /> },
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
                    cell: (each) => each.state !== 'ended' && <Stop reported={each} onDone={list.reload} />,
                  },
                ]}
              />
            ) : (
              <Empty>No cluster is reporting.</Empty>
            )}
            <Pages noun="clusters" paging={paging} total={total} />
          </>
        )}
      </Loaded>
      <Runs />
    </Page>
  );
}

function Standing({ state, seen, stop, cluster }: Reported): React.ReactElement {
  return (
    <>
      <State state={state} tone={TONES[state]} />
      {state === 'silent' && (
        <Aside>
          Last heard <Moment time={seen} />
        </Aside>
      )}
      {stop ? (
        <Aside>{`Asked to stop by ${stop.by}: ${stop.reason}`}</Aside>
      ) : (
        cluster.ended && <Aside>{cluster.ended}</Aside>
      )}
      {cluster.reasons.map(({ state, jobs, reason }) => (
        <Aside key={`${state} ${reason}`}>{`${counted(jobs, 'job')} ${state}${reason && `: ${reason}`}`}</Aside>
      ))}
    </>
  );
}

function Stop({
  reported: { id, owner, cluster },
  onDone,
}: {
  reported: Reported;
  onDone: () => void;
}): React.ReactElement {
  const [reason, setReason] = React.useState('');
  const stop = () =>
    answer(
      api.POST('/api/clusters/{cluster}/stop', { params: { path: { cluster: String(id) } }, body: { reason } }),
    ).then(onDone);
  return (
    <Opener label="Stop…">
      {(close) => (
        <Dialog title={`Stop ${cluster.name} of ${owner}?`} verb="Stop" grave onSubmit={stop} onClose={close}>
          <p>Its runs are cancelled. The owner is shown your name and your reason.</p>
          <Text title="Reason" required maxLength={500} value={reason} onChange={setReason} />
        </Dialog>
      )}
    </Opener>
  );
}

function Runs(): React.ReactElement {
  const paging = usePaging(15);
  const { query } = paging;
  const list = usePolled(
    React.useCallback(() => answer(api.GET('/api/runs', { params: { query } })), [query]),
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
                  { title: 'Started', kind: 'brief', cell: ({ run }) => <Moment time={run.started} /> },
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
              <Pages noun="runs" paging={paging} total={total} />
            </>
          ) : (
            <Empty>No run has been reported yet.</Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
