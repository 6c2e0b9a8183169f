import * as React from 'react';

import { Search } from '../../caches/controls';
import { Empty } from '../../components/notices';
import { answer, api } from '../api/client';
import { Moment, Page } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Pages, Table, usePaging } from '../frame/table';

export function AuditPage(): React.ReactElement {
  const paging = usePaging(50);
  const { query } = paging;
  const log = usePolled(
    React.useCallback(() => answer(api.GET('/api/audit', { params: { query } })), [query]),
    10,
  );
  return (
    <Page title="Audit log">
      <Search title="Search the log" value={paging.typed} onChange={paging.onType} />
      <Loaded from={log} what="the log">
        {({ entries, total }) =>
          total ? (
            <>
              <Table
                label="Audit log"
                items={entries}
                keyOf={({ id }) => id}
                columns={[
                  { title: 'When', kind: 'brief', cell: ({ time }) => <Moment time={time} /> },
                  { title: 'Who', kind: 'brief', cell: ({ actor }) => actor },
                  { title: 'Action', kind: 'brief', cell: ({ action }) => action },
                  { title: 'Subject', cell: ({ subject }) => subject },
                  { title: 'Detail', cell: ({ detail }) => detail },
                ]}
              />
              <Pages noun="entries" paging={paging} total={total} />
            </>
          ) : (
            <Empty>No entry matches.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
