import * as React from 'react';

import { SearchBox } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { counted } from '../../shared/format';
import { api, unwrap, type Shapes } from '../api/client';
import { Note, Page, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table, TablePager, usePaging } from '../components/table';
import { link } from '../route';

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
                  { title: 'Detail', cell: (entry) => <Detail entry={entry} /> },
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

function Detail({ entry: { detail, job, files, file_count } }: { entry: Shapes['AuditEntry'] }): React.ReactElement {
  const [isOpen, setOpen] = React.useState(false);
  return (
    <>
      {job === null ? detail : <a href={link('jobs', { id: job })}>{detail}</a>}
      {file_count > 0 && (
        <details onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary>{counted(file_count, 'file')}</summary>
          {isOpen && files.map((url) => <Note key={url}>{url}</Note>)}
          {file_count > files.length && <Note>And {counted(file_count - files.length, 'more file')}.</Note>}
        </details>
      )}
    </>
  );
}
