import * as React from 'react';

import { optionsFromLabels, SelectField } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { ShareBar } from '../../shared/components/share-bar';
import { State } from '../../shared/components/state';
import { formatBytes, formatCount } from '../../shared/format';
import { canDo } from '../abilities';
import { api, fetchOverview, unwrap, type Shapes } from '../api/client';
import { CacheHistory } from '../components/cache-history';
import { Dialog, DialogButton } from '../components/dialog';
import { JobButton } from '../components/job-dialog';
import { Card, Note, Page, Tiles, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { Table } from '../components/table';
import { formatCpuTime, tierName } from '../labels';
import { link } from '../route';

type Tier = Shapes['TierState'];
type UsageField = 'bytes_used' | 'limit' | 'seconds_saved';

const PERIODS = {
  '1': 'Last hour',
  '12': 'Last 12 hours',
  '168': 'Last week',
  '720': 'Last 30 days',
  '8760': 'Last year',
};

export function OverviewPage({ isAdmin }: { isAdmin: boolean }): React.ReactElement {
  const overview = usePolled(fetchOverview);
  const [hours, setHours] = React.useState('12');
  const options = optionsFromLabels(PERIODS);
  return (
    <Page
      title="Overview"
      actions={<SelectField title="Period" wide value={hours} options={options} onChange={setHours} />}
    >
      <Loaded from={overview} what="the caches">
        {({ caches }) =>
          caches.length ? (
            caches.map((cache) => <Cache key={cache.name} cache={cache} hours={Number(hours)} isAdmin={isAdmin} />)
          ) : (
            <Empty>The site configuration names no shared cache. Add one under [caches].</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Cache(props: { cache: Shapes['CacheState']; hours: number; isAdmin: boolean }): React.ReactElement {
  const { name, tiers } = props.cache;
  const actions = props.isAdmin && tiers.length > 0 && (
    <div className="hepdeck-Row">
      <a href={link('contents', { cache: name })}>Contents</a>
      {canDo(tiers, 'watermarks') && <JobButton label="Watermarks…" request={{ kind: 'watermarks', cache: name }} />}
      <JobButton label="Scan…" request={{ kind: 'scan', cache: name }} />
    </div>
  );
  if (!tiers.length) {
    return (
      <Card title={name}>
        <Empty>No agent has reported this cache yet.</Empty>
      </Card>
    );
  }
  const saved = sum(tiers, 'seconds_saved');
  return (
    <Card title={name} aside={actions}>
      {tiers.length > 1 && (
        <Tiles figures={{ 'Used now': bytes(sum(tiers, 'bytes_used')), Capacity: bytes(sum(tiers, 'limit')) }} />
      )}
      <Table
        label={`Tiers of ${name}`}
        items={tiers}
        keyOf={({ id }) => id}
        columns={[
          {
            title: 'Tier',
            cell: ({ location, remark, ...tier }) => (
              <>
                {tierName(tier)}
                <Note>{[location, remark].filter(Boolean).join('. ')}</Note>
              </>
            ),
          },
          { title: 'State', cell: (tier) => <Reachability tier={tier} /> },
          { title: 'Used now', kind: 'figure', cell: (tier) => <Used tier={tier} /> },
          {
            title: 'Files',
            kind: 'figure',
            cell: ({ usage }) => (usage?.files == null ? '–' : formatCount(usage.files)),
          },
          props.isAdmin && {
            title: 'Actions',
            kind: 'actions',
            cell: (tier) => tier.problem && <ForgetButton tier={tier} />,
          },
        ]}
      />
      {saved !== null && <Tiles figures={{ 'CPU time saved by what it holds': formatCpuTime(saved) }} />}
      <CacheHistory cache={name} hours={props.hours} />
    </Card>
  );
}

function Reachability({ tier: { problem, last_seen } }: { tier: Tier }): React.ReactElement {
  return problem ? (
    <>
      <State state="unreachable" tone="bad" />
      <Note>
        {problem}{' '}
        {last_seen ? (
          <>
            Last seen <Timestamp time={last_seen} />.
          </>
        ) : (
          'Never seen.'
        )}
      </Note>
    </>
  ) : (
    <State state="reachable" tone="good" />
  );
}

function Used({ tier }: { tier: Tier }): React.ReactNode {
  const [used, limit] = [sum([tier], 'bytes_used'), sum([tier], 'limit')];
  return used !== null && limit ? (
    <>
      {bytes(used)} of {bytes(limit)}
      <ShareBar label={`Space used in ${tier.location}`} share={used / limit} />
    </>
  ) : (
    bytes(used)
  );
}

function ForgetButton({ tier }: { tier: Tier }): React.ReactElement {
  const forget = () => unwrap(api.DELETE('/api/tiers/{tier}', { params: { path: { tier: String(tier.id) } } }));
  return (
    <DialogButton label="Forget…">
      {(close) => (
        <Dialog
          title={`Forget the ${tierName(tier)} of ${tier.cache}?`}
          verb="Forget"
          destructive
          onSubmit={forget}
          onClose={close}
        >
          <p>The app drops its history, its list of files and its record of pins. No cached file is touched.</p>
        </Dialog>
      )}
    </DialogButton>
  );
}

/** Sum a figure over tiers. Returns null if no tier reports it. */
function sum(tiers: Tier[], figure: UsageField): number | null {
  const known = tiers.flatMap(({ usage }) => usage?.[figure] ?? []);
  return known.length ? known.reduce((one, other) => one + other) : null;
}

function bytes(count: number | null): string {
  return count === null ? '–' : formatBytes(count);
}
