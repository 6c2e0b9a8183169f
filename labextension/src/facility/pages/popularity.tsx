import * as React from 'react';

import { Empty } from '../../shared/components/notices';
import { formatBytes, formatCount } from '../../shared/format';
import { api, unwrap } from '../api/client';
import { Card, Page, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';
import { link } from '../route';

const fetchUsers = () => unwrap(api.GET('/api/users'));

export function PopularityPage({ user }: { user: string | null }): React.ReactElement {
  const paging = usePaging(25);
  const popular = usePolled(
    React.useCallback(
      () => unwrap(api.GET('/api/popularity', { params: { query: { ...paging.query, user: user ?? undefined } } })),
      [paging.query, user],
    ),
    10,
  );
  const people = usePolled(fetchUsers, 30);
  return (
    <Page title="Popularity" about="From the runs that clusters have reported.">
      <Card
        title={user ? `Files that ${user} reads` : 'Files'}
        aside={user && <a href={link('popularity')}>All users</a>}
      >
        <Loaded from={popular} what="the files">
          {({ files, total }) =>
            total ? (
              <>
                <Table
                  label="Popular files"
                  items={files}
                  keyOf={({ url }) => url}
                  columns={[
                    { title: 'File', cell: ({ url }) => url },
                    { title: 'Users', cell: ({ users }) => users.join(', ') },
                    { title: 'Runs', kind: 'figure', cell: ({ runs }) => formatCount(runs) },
                    { title: 'Cached', kind: 'figure', cell: ({ bytes_cached }) => formatBytes(bytes_cached) },
                    { title: 'Last used', kind: 'figure', cell: ({ last_use }) => <Timestamp time={last_use} /> },
                  ]}
                />
                <TablePager noun="files" paging={paging} total={total} />
              </>
            ) : (
              <Empty>No run has been reported yet.</Empty>
            )
          }
        </Loaded>
      </Card>
      <Card title="Users">
        <Loaded from={people} what="the users">
          {({ users }) => (
            <Table
              label="Users"
              items={users}
              keyOf={({ user }) => user}
              columns={[
                { title: 'User', cell: ({ user }) => <a href={link('popularity', { user })}>{user}</a> },
                { title: 'Files', kind: 'figure', cell: ({ files }) => formatCount(files) },
                { title: 'Reads of a file', kind: 'figure', cell: ({ reads }) => formatCount(reads) },
                { title: 'Last run', kind: 'figure', cell: ({ last_use }) => <Timestamp time={last_use} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
