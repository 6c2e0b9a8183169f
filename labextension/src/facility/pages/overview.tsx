import * as React from 'react';

import { Choice } from '../../caches/controls';
import { Bar } from '../../caches/usage';
import { Empty } from '../../components/notices';
import { State } from '../../components/state';
import { formatBytes, formatCount, formatShare } from '../../format';
import { answer, api, fetchOverview, type Shapes } from '../api/client';
import { link } from '../frame/address';
import { Dialog, Opener } from '../frame/dialog';
import { Aside, Card, Moment, Page, Tiles } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Table } from '../frame/table';
import { History } from './history';
import { JobButton, nameOf } from './job-dialog';

type Tier = Shapes['TierState'];
type Figure = 'bytes_used' | 'limit' | 'files' | 'bytes_hit' | 'bytes_missed';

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
  const options = Object.entries(PERIODS).map(([value, label]) => ({ value, label }));
  return (
    <Page title="Overview" actions={<Choice title="Period" wide value={hours} options={options} onChange={setHours} />}>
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
  const can = (kind: Tier['abilities'][number]) => tiers.some(({ abilities }) => abilities.includes(kind));
  const actions = props.isAdmin && tiers.length > 0 && (
    <div className="hepdeck-Line">
      <a href={link('contents', { cache: name })}>Contents</a>
      {can('watermarks') && <JobButton label="Watermarks…" request={{ kind: 'watermarks', cache: name }} />}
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
  const [used, limit, hit] = [sum(tiers, 'bytes_used'), sum(tiers, 'limit'), sum(tiers, 'bytes_hit')];
  return (
    <Card title={name} aside={actions}>
      <Tiles
        figures={{
          Used: bytes(used),
          Capacity: bytes(limit),
          'Hit rate': hitRate(tiers),
          'Origin traffic saved': bytes(hit),
          'From origins': bytes(sum(tiers, 'bytes_missed')),
        }}
      />
      <Table
        label={`Tiers of ${name}`}
        items={tiers}
        keyOf={({ id }) => id}
        columns={[
          {
            title: 'Tier',
            cell: ({ location, remark, ...tier }) => (
              <>
                {nameOf(tier)}
                <Aside>{[location, remark].filter(Boolean).join('. ')}</Aside>
              </>
            ),
          },
          { title: 'State', cell: (tier) => <Reach tier={tier} /> },
          { title: 'Used', kind: 'figure', cell: (tier) => <Used tier={tier} /> },
          {
            title: 'Files',
            kind: 'figure',
            cell: ({ usage }) => (usage?.files == null ? '–' : formatCount(usage.files)),
          },
          { title: 'Hit rate', kind: 'figure', cell: (tier) => hitRate([tier]) },
          props.isAdmin && {
            title: 'Actions',
            kind: 'actions',
            cell: (tier) => tier.problem && <Forget tier={tier} />,
          },
        ]}
      />
      <History cache={name} hours={props.hours} />
    </Card>
  );
}

function Reach({ tier: { problem, last_seen } }: { tier: Tier }): React.ReactElement {
  return problem ? (
    <>
      <State state="unreachable" tone="bad" />
      <Aside>
        {problem}{' '}
        {last_seen ? (
          <>
            Last seen <Moment time={last_seen} />.
          </>
        ) : (
          'Never seen.'
        )}
      </Aside>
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
      <Bar label={`Space used in ${tier.location}`} share={used / limit} />
    </>
  ) : (
    bytes(used)
  );
}

function Forget({ tier }: { tier: Tier }): React.ReactElement {
  const forget = () => answer(api.DELETE('/api/tiers/{tier}', { params: { path: { tier: String(tier.id) } } }));
  return (
    <Opener label="Forget…">
      {(close) => (
        <Dialog
          title={`Forget the ${nameOf(tier)} of ${tier.cache}?`}
          verb="Forget"
          grave
          onSubmit={forget}
          onClose={close}
        >
          <p>The app drops its history, its list of files and its record of pins. No cached file is touched.</p>
        </Dialog>
      )}
    </Opener>
  );
}

/** null if no tier keeps this figure. */
function sum(tiers: Tier[], figure: Figure): number | null {
  const known = tiers.flatMap(({ usage }) => usage?.[figure] ?? []);
  return known.length ? known.reduce((one, other) => one + other) : null;
}

function bytes(count: number | null): string {
  return count === null ? '–' : formatBytes(count);
}

function hitRate(tiers: Tier[]): string {
  const [hit, missed] = [sum(tiers, 'bytes_hit') ?? 0, sum(tiers, 'bytes_missed') ?? 0];
  return hit + missed ? formatShare(hit / (hit + missed)) : '–';
}
