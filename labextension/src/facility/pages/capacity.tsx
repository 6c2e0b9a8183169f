import * as React from 'react';

import { optionsFromLabels, optionsFromNames, SelectField } from '../../shared/components/fields';
import { Empty } from '../../shared/components/notices';
import { ShareBar } from '../../shared/components/share-bar';
import { formatBytes, formatCount, formatShare } from '../../shared/format';
import { useFetched } from '../../shared/hooks/fetched';
import { api, fetchOverview, unwrap, type Shapes } from '../api/client';
import { Card, Note, Page, Tiles, Timestamp } from '../components/layout';
import { Loaded } from '../components/polled';
import { Table } from '../components/table';
import { link, navigate } from '../route';

const PERIODS = { '24': 'Last day', '168': 'Last week', '720': 'Last 30 days', '2160': 'Last 90 days' };

export function CapacityPage({ cache: named }: { cache: string | null }): React.ReactElement {
  const overview = useFetched(fetchOverview);
  const names = overview.value?.caches.map(({ name }) => name) ?? [];
  const cache = named ?? names[0];
  const [hours, setHours] = React.useState('720');
  return (
    <Page
      title="Capacity"
      about="What a cache of another size would have done for the reads that runs have reported."
      actions={
        <>
          <SelectField
            title="Cache"
            value={cache ?? ''}
            options={optionsFromNames(names)}
            onChange={(cache) => navigate('capacity', { cache })}
          />
          <SelectField title="Period" value={hours} options={optionsFromLabels(PERIODS)} onChange={setHours} />
        </>
      }
    >
      <Loaded from={overview} what="the caches">
        {() =>
          cache ? (
            <Replay cache={cache} hours={Number(hours)} />
          ) : (
            <Empty>The site configuration names no shared cache. Add one under [caches].</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Replay({ cache, hours }: { cache: string; hours: number }): React.ReactElement {
  const forecast = useFetched(
    React.useCallback(
      () => unwrap(api.GET('/api/caches/{cache}/forecast', { params: { path: { cache }, query: { hours } } })),
      [cache, hours],
    ),
  );
  return (
    <Loaded from={forecast} what="the replay">
      {(found) =>
        found.reads ? <Outcomes {...found} /> : <Empty>No run has reported a read through it in this period.</Empty>
      }
    </Loaded>
  );
}

function Outcomes({ bytes_read, capacities, pins, ...real }: Shapes['Forecast']): React.ReactElement {
  const hitRate = (missed: number) => 1 - missed / bytes_read;
  return (
    <>
      <Tiles
        figures={{
          'Reads of a file': formatCount(real.reads),
          Since: <Timestamp time={real.start} />,
          'Measured hit rate': formatShare(hitRate(real.bytes_missed)),
          'From origins': formatBytes(real.bytes_missed),
        }}
      />
      <Card title="Replayed at each capacity">
        <Table
          label="Capacities"
          items={capacities}
          keyOf={({ factor }) => factor}
          columns={[
            {
              title: 'Capacity',
              cell: ({ capacity, factor }) => `${formatBytes(capacity)} (${factor === 1 ? 'as now' : `${factor} ×`})`,
            },
            {
              title: 'Hit rate',
              kind: 'figure',
              cell: ({ capacity, bytes_missed }) => (
                <>
                  {formatShare(hitRate(bytes_missed))}
                  <ShareBar label={`Hit rate with ${formatBytes(capacity)}`} share={hitRate(bytes_missed)} />
                </>
              ),
            },
            { title: 'From origins', kind: 'figure', cell: ({ bytes_missed }) => formatBytes(bytes_missed) },
          ]}
        />
        <Note>
          The replay keeps today’s pins. It cannot know of reads that no cluster has reported, of evictions by hand, or
          of files that have changed.
        </Note>
      </Card>
      <Card title="Datasets worth pinning">
        {pins.length ? (
          <Table
            label="Datasets worth pinning"
            items={pins}
            keyOf={({ id }) => id}
            columns={[
              { title: 'Dataset', cell: ({ id, name }) => <a href={link('datasets', { id })}>{name}</a> },
              { title: 'Origin traffic saved', kind: 'figure', cell: ({ bytes_saved }) => formatBytes(bytes_saved) },
            ]}
          />
        ) : (
          <Empty>Pinning would have saved nothing for the registered datasets that were fetched again the most.</Empty>
        )}
      </Card>
    </>
  );
}
