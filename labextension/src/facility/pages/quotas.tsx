import * as React from 'react';

import { Choice, named } from '../../caches/controls';
import { Bar } from '../../caches/usage';
import { Empty } from '../../components/notices';
import { formatBytes } from '../../format';
import { answer, api, fetchQuotas, type Shapes } from '../api/client';
import { Dialog, Opener } from '../frame/dialog';
import { Page, Text } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Table } from '../frame/table';

export function QuotasPage({ isAdmin }: { isAdmin: boolean }): React.ReactElement {
  const list = usePolled(fetchQuotas, 10);
  return (
    <Page
      title="Quotas"
      about="How much a user or a group may pin. A pinned file counts whole, since it may fill up."
      actions={
        isAdmin && <Opener label="Set a quota…">{(close) => <Grant onClose={close} onDone={list.reload} />}</Opener>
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
                      <Bar label={`Pinned by ${name}`} share={bytes_pinned / bytes} />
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

function Grant(props: { onClose: () => void; onDone: () => void }): React.ReactElement {
  const [kind, setKind] = React.useState<Shapes['Grant']['kind']>('user');
  const [name, setName] = React.useState('');
  const [size, setSize] = React.useState('');
  const grant = () => answer(api.PUT('/api/quotas', { body: { kind, name, size: size || null } })).then(props.onDone);
  return (
    <Dialog
      title="Set a quota"
      verb={size ? 'Set' : 'Take the quota away'}
      grave={!size}
      onSubmit={grant}
      onClose={props.onClose}
    >
      <Choice
        title="For a"
        wide
        value={kind}
        options={named(['user', 'group'])}
        onChange={(value) => setKind(value as typeof kind)}
      />
      <Text title="Name" required value={name} onChange={setName} />
      <Text title="Size" placeholder="500GB, or nothing to take the quota away" value={size} onChange={setSize} />
    </Dialog>
  );
}
