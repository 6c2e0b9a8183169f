import type { IStateDB } from '@jupyterlab/statedb';
import { HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Empty, Loading, Retry, Warning } from '../../shared/components/notices';
import { useFetched } from '../../shared/hooks/fetched';
import { useLastValue } from '../../shared/hooks/last-value';
import type { Client } from '../api/client';
import type { BackendInfo } from '../api/shapes';
import { loadChoice, saveChoice } from './choice';
import { StartForm } from './form';

/** The choice of backend or profile, above the form for its options. */
export function Launcher({ client, state }: { client: Client; state: IStateDB }): React.ReactElement {
  const { failure, reload, ...fetched } = useFetched(
    React.useCallback(() => Promise.all([client.backends(), loadChoice(state)]), [client, state]),
  );
  const [picked, setPicked] = React.useState<string | null>(null);
  // The form stays, with what was typed in it, if reading the backends again fails.
  const value = useLastValue(fetched.value);
  const retry = failure === null ? null : <Retry failure={failure} onRetry={reload} />;

  if (!value) {
    return retry ?? <Loading>Looking for backends…</Loading>;
  }
  const [backends, last] = value;
  const wanted = picked ?? last.backend;
  // A backend that has become unavailable stays chosen, so that Start never silently uses another one.
  const backend =
    backends.find(({ name }) => name === wanted) ?? backends.find(({ unavailable }) => !unavailable) ?? backends[0];
  if (!backend) {
    return <Empty>This server offers no backend.</Empty>;
  }
  const checkAgain = () => {
    // A new profile comes first in the menu, and must not take the place of the backend on show.
    setPicked(wanted ?? backend.name);
    reload();
  };
  return (
    <div className="hepdeck-Launcher">
      {retry}
      {wanted && wanted !== backend.name && <Warning>Your last choice, {wanted}, is no longer offered.</Warning>}
      <div className="hepdeck-Field">
        <div className="hepdeck-Launcher-heading">
          <label htmlFor="hepdeck-backend">Backend</label>
          <button className="hepdeck-Link" title="Read the site's configuration again" onClick={checkAgain}>
            Check again
          </button>
        </div>
        <HTMLSelect
          id="hepdeck-backend"
          value={backend.name}
          onFocus={checkAgain}
          onChange={(event) => setPicked(event.target.value)}
        >
          {backends.map(({ name, title, unavailable }) => (
            <option key={name} value={name} disabled={Boolean(unavailable)} title={unavailable ?? undefined}>
              {title}
            </option>
          ))}
        </HTMLSelect>
        {backend.description && <small>{backend.description}</small>}
        <Unavailable backends={backends.filter(({ unavailable }) => unavailable)} />
      </div>
      {backend.unavailable ? (
        <Warning>{backend.unavailable}</Warning>
      ) : (
        <StartForm
          key={backend.name}
          backend={backend}
          remembered={last.options[backend.name] ?? {}}
          client={client}
          onStarted={(options) => saveChoice(state, backend.name, options).then(reload)}
        />
      )}
    </div>
  );
}

/**
 * Lists why backends are unavailable. The menu has only tooltips for that, which keyboard and touch users never see.
 */
function Unavailable({ backends }: { backends: BackendInfo[] }): React.ReactNode {
  return (
    backends.length > 0 && (
      <details className="hepdeck-Unavailable">
        <summary>{backends.length} not available here</summary>
        <dl>
          {backends.map(({ name, title, unavailable }) => (
            <div key={name}>
              <dt>{title}</dt>
              <dd>{unavailable}</dd>
            </div>
          ))}
        </dl>
      </details>
    )
  );
}
