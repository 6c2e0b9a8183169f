import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Warning } from '../../shared/components/notices';
import { useFetched } from '../../shared/hooks/fetched';
import type { Client } from '../api/client';
import type { DoctorReport } from '../api/shapes';

/** The faults that `hepdeck doctor` finds. Renders nothing if there are none, or if there is no report. */
export function Faults({ client }: { client: Client }): React.ReactElement | null {
  const { value, reload } = useFetched(React.useCallback(() => client.doctorReport(), [client]));
  // The report that was on show when the user asked for a new one.
  const [staleReport, setStaleReport] = React.useState<DoctorReport | null>(null);
  const faults = value?.sections.flatMap(({ findings }) => findings).filter(({ state }) => state === 'FAULT');
  if (!faults?.length) {
    return null;
  }
  return (
    <section className="hepdeck-Faults" aria-label="To fix">
      <Warning>
        <dl>
          {faults.map(({ subject, detail }) => (
            <React.Fragment key={subject}>
              <dt>{subject}</dt>
              <dd>{detail}</dd>
            </React.Fragment>
          ))}
        </dl>
        <ActionButton
          disabled={staleReport === value}
          onClick={() => {
            setStaleReport(value);
            reload();
          }}
        >
          {staleReport === value ? 'Examining…' : 'Examine again'}
        </ActionButton>
      </Warning>
    </section>
  );
}
