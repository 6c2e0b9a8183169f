import * as React from 'react';

import { useFetched } from '../../shared/hooks/fetched';
import type { Client } from '../api/client';

/** A cluster's backend and profile, which open to show its options. Renders nothing if its record cannot be read. */
export function Setup({ client, cluster }: { client: Client; cluster: string }): React.ReactNode {
  const { value } = useFetched(React.useCallback(() => client.setup(cluster), [client, cluster]));
  return (
    value && (
      <details className="hepdeck-Setup">
        <summary>
          Backend: {value.backend}
          {value.profile && `, profile ${value.profile}`}
        </summary>
        <table aria-label="Options">
          <tbody>
            {value.options.map(({ title, text }) => (
              <tr key={title}>
                <th scope="row">{title}</th>
                <td>{text}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    )
  );
}
