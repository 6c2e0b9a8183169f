import * as React from 'react';

import { SearchBox } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { formatBytes } from '../../shared/format';
import { useFetched } from '../../shared/hooks/fetched';
import { canDo } from '../abilities';
import { api, fetchOverview, unwrap } from '../api/client';
import { JobButton } from '../components/job-dialog';
import { Note, Page } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';
import { cacheName } from '../labels';

export function PinsPage({ user, isAdmin }: { user: string; isAdmin: boolean }): React.ReactElement {
  const paging = usePaging(50);
  const { query } = paging;
  const list = usePolled(React.useCallback(() => unwrap(api.GET('/api/pins', { params: { query } })), [query]));
  const tiers = useFetched(fetchOverview).value?.caches.flatMap((cache) => cache.tiers) ?? [];
  return (
    <Page
      title="Pins"
      about={isAdmin ? 'The files that no cache evicts by itself.' : 'Your pins, and those on your groups’ quotas.'}
      actions={canDo(tiers, 'pin') && <JobButton label="Pin files…" request={{ kind: 'pin' }} />}
    >
      <SearchBox title="Search by URL or owner" value={paging.typed} onChange={paging.onType} />
      <Loaded from={list} what="the pins">
        {({ pins, total }) =>
          total ? (
            <>
              <Table
                label="Pins"
                items={pins}
                keyOf={({ url, cache, kind, node, owner }) => JSON.stringify([url, cache, kind, node, owner])}
                columns={[
                  { title: 'File', cell: ({ url }) => url },
                  {
                    title: 'Cache',
                    kind: 'brief',
                    cell: ({ cache, node, kind }) => (
                      <>
                        {cacheName({ cache: cache ?? '', node })}
                        <Note>{kind}</Note>
                      </>
                    ),
                  },
                  {
                    title: 'Owner',
                    kind: 'brief',
                    cell: ({ owner, group }) => (
                      <>
                        {owner ?? 'Pinned outside the app'}
                        {group && <Note>On the quota of {group}</Note>}
                      </>
                    ),
                  },
                  { title: 'Size', kind: 'figure', cell: ({ bytes }) => (bytes ? formatBytes(bytes) : '–') },
                  {
                    title: 'Actions',
                    kind: 'actions',
                    cell: ({ url, cache, owner }) =>
                      (isAdmin || owner === user) && (
                        <JobButton label="Unpin…" request={{ kind: 'unpin', cache: cache ?? '', urls: [url] }} />
                      ),
                  },
                ]}
              />
              <TablePager noun="pins" paging={paging} total={total} />
            </>
          ) : (
            <Empty>{query.search ? 'No pin matches.' : 'No pins. Pin files here, or a dataset on its page.'}</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
