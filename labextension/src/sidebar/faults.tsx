import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { Client } from '../api/client';
import type { Checkup } from '../api/shapes';
import { useFetched } from '../components/fetched';
import { Warning } from '../components/notices';

/** What `hepdeck doctor` would have the user mend. Empty while all is well, or unknown. */
export function Faults({ client }: { client: Client }): React.ReactElement | null {
  const { value, reload } = useFetched(React.useCallback(() => client.checkup(), [client]));
  // The answer that was on show when the user asked again.
  const [doubted, doubt] = React.useState<Checkup | null>(null);
  const faults = value?.sections.flatMap(({ findings }) => findings).filter(({ state }) => state === 'FAULT');
  if (!faults?.length) {
    return null;
  }
  return (
    <section className="hepdeck-Faults" aria-label="To mend">
      <Warning>
        <dl>
          {faults.map(({ subject, detail }) => (
            <React.Fragment key={subject}>
              <dt>{subject}</dt>
              <dd>{detail}</dd>
            </React.Fragment>
          ))}
        </dl>
        <Button
          className="hepdeck-Button"
          disabled={doubted === value}
          onClick={() => {
            doubt(value);
            reload();
          }}
        >
          {doubted === value ? 'Examining…' : 'Examine again'}
        </Button>
      </Warning>
    </section>
  );
}
