import { UUID } from '@lumino/coreutils';
import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { SelectField, submitHandler, TextField } from '../../shared/components/fields';
import { Empty, Failure, Loading } from '../../shared/components/notices';
import { useFetched } from '../../shared/hooks/fetched';
import type { CacheSource, DataClient } from '../api/data-client';
import type { LiveSocket } from '../api/live';
import type { TabHandle } from '../components/tab';
import { CacheContents } from './contents';
import { titleOf } from './source';

export type InspectorState = { source?: CacheSource; warming?: string | null };

const OTHER = 'other';

/** The cache inspector: a menu of caches, above the contents of the chosen one. */
export function Inspector(props: {
  dataClient: DataClient;
  live: LiveSocket;
  /** The cluster whose cache to show first. */
  initialCluster: string | null;
  tab: TabHandle<InspectorState>;
}): React.ReactElement {
  const { dataClient, live, tab } = props;
  const clusters = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const running = clusters.value?.filter(({ state }) => state === 'running') ?? [];
  const known = useFetched(dataClient.caches);
  const [source, setSource] = React.useState(tab.state.source ?? null);
  const [other, setOther] = React.useState<string | null>(null);
  const [refreshed, refresh] = React.useReducer(
    () => UUID.uuid4(),
    null,
    () => UUID.uuid4(),
  );
  const [looks, lookAgain] = React.useReducer((count: number) => count + 1, 0);
  if (!source) {
    if (clusters.value ?? clusters.failure) {
      const first = running.find(({ name }) => name === props.initialCluster) ?? running[0];
      setSource(first ? { cluster: first.name } : {});
    }
    return <Loading>Looking for caches…</Loading>;
  }

  function choose(chosen: CacheSource): void {
    setSource(chosen);
    setOther(null);
    tab.save({ source: chosen, warming: null });
  }

  const caches = known.value?.caches ?? [];
  const sources = [
    ...running.map(({ name }) => ({ cluster: name })),
    {},
    ...caches.flatMap(({ name }) => (name ? [{ cache: name }] : [])),
    ...running.map(({ name }) => ({ cluster: name, reuse: true })),
    { reuse: true },
    source,
  ];
  const options = new Map(sources.map((each) => [JSON.stringify(each), titleOf(each)]));
  const location = caches.find(({ name }) => name === (source.cache ?? null))?.location ?? source.cache;
  const cluster = running.find(({ name, cache }) => (source.cluster ? name === source.cluster : cache === location));
  const look = `${looks}-${tab.timesShown}`;
  const isGone = source.cluster && clusters.value && !cluster;
  return (
    <>
      <header className="hepdeck-Row">
        <SelectField
          title="Cache"
          wide
          value={other === null ? JSON.stringify(source) : OTHER}
          options={[...[...options].map(([value, label]) => ({ value, label })), { value: OTHER, label: 'Another…' }]}
          onChange={(value) => (value === OTHER ? setOther('') : choose(JSON.parse(value) as CacheSource))}
        />
        {other !== null && (
          <form onSubmit={submitHandler(() => choose({ cache: other.trim() }))}>
            <TextField title="Directory or URL, then Enter" required value={other} onChange={setOther} />
          </form>
        )}
        <ActionButton onClick={lookAgain}>Refresh</ActionButton>
      </header>
      {known.failure && <Failure>{known.failure}</Failure>}
      {other !== null ? (
        <Empty>Give the cache’s directory or URL, then press Enter.</Empty>
      ) : isGone ? (
        <Empty>The cluster {source.cluster} is not running. Start it again, or choose another cache.</Empty>
      ) : (
        <CacheContents
          key={JSON.stringify(source)}
          dataClient={dataClient}
          source={source}
          cluster={cluster}
          listing={`${refreshed}-${look}`}
          look={look}
          warming={tab.state.warming ?? null}
          onWarming={(warming) => tab.save({ source, warming })}
          onChanged={refresh}
        />
      )}
    </>
  );
}
