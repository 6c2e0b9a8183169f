import * as React from 'react';

import { SearchBox } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { api, unwrap } from '../api/client';
import { Page, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';

export function AuditPage(): React.ReactElement {
  const paging = usePaging(50);
  const { query } = paging;
  const log = usePolled(
    React.useCallback(() => unwrap(api.GET('/api/audit', { params: { query } })), [query]),
    10,
  );
  return (
    <Page title="Audit log">
      <SearchBox title="Search the log" value={paging.typed} onChange={paging.onType} />
      <Loaded from={log} what="the log">
        {({ entries, total }) =>
          total ? (
            <>
              <Table
                label="Audit log"
                items={entries}
                keyOf={({ id }) => id}
                columns={[
                  { title: 'When', kind: 'brief', cell: ({ time }) => <Timestamp time={time} /> },
                  { title: 'Who', kind: 'brief', cell: ({ actor }) => actor },
                  { title: 'Action', kind: 'brief', cell: ({ action }) => action },
                  { title: 'Subject', cell: ({ subject }) => subject },
                  { title: 'Detail', cell: ({ detail }) => detail },
                ]}
              />
              <TablePager noun="entries" paging={paging} total={total} />
            </>
          ) : (
            <Empty>No entry matches.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
