import { UUID } from '@lumino/coreutils';
import * as React from 'react';

import type { Live } from '../api/live';
import { useFetched } from '../components/fetched';
import { Empty, Failure, Loading } from '../components/notices';
import { Contents } from './contents';
import { Act, Choice, Field, submitting } from './controls';
import { titleOf, type CacheSource, type Requests } from './requests';
import type { Memory } from './tab';

export type InspectorState = { source?: CacheSource; warming?: string | null };

const OTHER = 'other';

/** The cache inspector: a choice of cache, and its contents. */
export function Inspector(props: {
  requests: Requests;
  live: Live;
  /** The cluster to begin with. */
  focused: string | null;
  memory: Memory<InspectorState>;
}): React.ReactElement {
  const { requests, live, memory } = props;
  const clusters = React.useSyncExternalStore(live.subscribe, live.getClusters);
  const running = clusters.value?.filter(({ state }) => state === 'running') ?? [];
  const known = useFetched(requests.caches);
  const [source, setSource] = React.useState(memory.state.source ?? null);
  const [other, setOther] = React.useState<string | null>(null);
  const [refreshed, refresh] = React.useReducer(
    () => UUID.uuid4(),
    null,
    () => UUID.uuid4(),
  );
  if (!source) {
    if (clusters.value ?? clusters.failure) {
      const first = running.find(({ name }) => name === props.focused) ?? running[0];
      setSource(first ? { cluster: first.name } : {});
    }
    return <Loading>Looking for caches…</Loading>;
  }

  function choose(chosen: CacheSource): void {
    setSource(chosen);
    setOther(null);
    memory.save({ source: chosen, warming: null });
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
  const isGone = source.cluster && clusters.value && !cluster;
  return (
    <>
      <header className="hepdeck-Line">
        <Choice
          title="Cache"
          wide
          value={other === null ? JSON.stringify(source) : OTHER}
          options={[...[...options].map(([value, label]) => ({ value, label })), { value: OTHER, label: 'Another…' }]}
          onChange={(value) => (value === OTHER ? setOther('') : choose(JSON.parse(value) as CacheSource))}
        />
        {other !== null && (
          <form onSubmit={submitting(() => choose({ cache: other.trim() }))}>
            <Field title="Directory or URL, then Enter" wide>
              <input required spellCheck={false} value={other} onChange={(event) => setOther(event.target.value)} />
            </Field>
          </form>
        )}
        <Act onClick={refresh}>Refresh</Act>
      </header>
      {known.failure && <Failure>{known.failure}</Failure>}
      {other !== null ? (
        <Empty>Give the cache’s directory or URL, then press Enter.</Empty>
      ) : isGone ? (
        <Empty>The cluster {source.cluster} is not running. Start it again, or choose another cache.</Empty>
      ) : (
        <Contents
          key={JSON.stringify(source)}
          requests={requests}
          source={source}
          cluster={cluster}
          listing={`${refreshed}-${memory.showings}`}
          warming={memory.state.warming ?? null}
          onWarming={(warming) => memory.save({ source, warming })}
          onChanged={refresh}
        />
      )}
    </>
  );
}
