import * as React from 'react';

import { optionsFromNames, SelectField, TextField } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { ShareBar } from '../../shared/components/share-bar';
import { formatBytes } from '../../shared/format';
import { api, fetchQuotas, unwrap, type Shapes } from '../api/client';
import { Dialog, DialogButton } from '../components/dialog';
import { Page } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table } from '../components/table';

export function QuotasPage({ isAdmin }: { isAdmin: boolean }): React.ReactElement {
  const list = usePolled(fetchQuotas, 10);
  return (
    <Page
      title="Quotas"
      about="How much a user or a group may pin. A pinned file counts whole, since it may fill up."
      actions={
        isAdmin && (
          <DialogButton label="Set a quota…">
            {(close) => <QuotaDialog onClose={close} onDone={list.reload} />}
          </DialogButton>
        )
      }
    >
      <Loaded from={list} what="the quotas">
        {({ quotas }) =>
          quotas.length ? (
            <Table
              label="Quotas"
              items={quotas}
              keyOf={({ kind, name }) => `${kind} ${name}`}
              columns={[
                { title: 'Name', cell: ({ name }) => name },
                { title: 'Kind', kind: 'brief', cell: ({ kind }) => kind },
                {
                  title: 'Pinned',
                  kind: 'figure',
                  cell: ({ name, bytes, bytes_pinned }) => (
                    <>
                      {formatBytes(bytes_pinned)} of {formatBytes(bytes)}
                      <ShareBar label={`Pinned by ${name}`} share={bytes_pinned / bytes} />
                    </>
                  ),
                },
              ]}
            />
          ) : (
            <Empty>
              {isAdmin ? 'No quotas yet, so only admins can pin.' : 'You have no quota. An admin can grant one.'}
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function QuotaDialog(props: { onClose: () => void; onDone: () => void }): React.ReactElement {
  const [kind, setKind] = React.useState<Shapes['Grant']['kind']>('user');
  const [name, setName] = React.useState('');
  const [size, setSize] = React.useState('');
  const grant = () => unwrap(api.PUT('/api/quotas', { body: { kind, name, size: size || null } })).then(props.onDone);
  return (
    <Dialog
      title="Set a quota"
      verb={size ? 'Set' : 'Take the quota away'}
      destructive={!size}
      onSubmit={grant}
      onClose={props.onClose}
    >
      <SelectField
        title="For a"
        wide
        value={kind}
        options={optionsFromNames(['user', 'group'])}
        onChange={(value) => setKind(value as typeof kind)}
      />
      <TextField title="Name" required value={name} onChange={setName} />
      <TextField title="Size" placeholder="500GB, or nothing to take the quota away" value={size} onChange={setSize} />
    </Dialog>
  );
}
