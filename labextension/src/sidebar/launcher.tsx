import { Button, HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { Client } from '../api/client';
import type { BackendInfo } from '../api/shapes';
import { useAction } from '../components/action';
import { Empty, Failure, Loading } from '../components/notices';
import { StartForm } from './form';

/** The choice of backend, above the form for its options. */
export function Launcher({ client }: { client: Client }): React.ReactElement {
  const [backends, setBackends] = React.useState<BackendInfo[] | null>(null);
  const [chosen, setChosen] = React.useState<string | null>(null);
  const { run, failure } = useAction();
  const load = React.useCallback(() => run(async () => setBackends(await client.backends())), [client, run]);
  React.useEffect(load, [load]);

  if (failure) {
    return (
      <Failure>
        <p>{failure}</p>
        <Button className="hepdeck-Button" onClick={load}>
          Try again
        </Button>
      </Failure>
    );
  }
  if (!backends) {
    return <Loading>Looking for backends…</Loading>;
  }
  const backend = backends.find(({ name }) => name === chosen) ?? backends[0];
  if (!backend) {
    return <Empty>This server offers no backend.</Empty>;
  }
  return (
    <div className="hepdeck-Launcher">
      <label htmlFor="hepdeck-backend">Backend</label>
      <HTMLSelect
        id="hepdeck-backend"
        options={backends.map(({ name, title }) => ({ value: name, label: title }))}
        value={backend.name}
        onChange={(event) => setChosen(event.target.value)}
      />
      <StartForm key={backend.name} backend={backend} client={client} />
    </div>
  );
}
