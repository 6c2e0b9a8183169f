/** A tab with one stored run, or with two and what differs between them. */

import * as React from 'react';

import { ActionButton } from '../../../shared/components/button';
import { ActionFailure, Loading, Retry, Warning, Warnings } from '../../../shared/components/notices';
import { formatTimestamp } from '../../../shared/format';
import { useAction } from '../../../shared/hooks/action';
import { useFetched } from '../../../shared/hooks/fetched';
import type { Client } from '../../api/client';
import type { Run } from '../../api/shapes';
import { nameOf, placeOf, RunState } from '../runs/figures';
import { RunFailure } from '../runs/remarks';
import { Changes, Steps } from './changes';
import { download } from '../../components/download';
import { RunFigures } from './figures';
import { fetchComparison, fetchScript, type ProvenanceSummary } from './requests';
import { Results } from './results';

export type ComparisonState = { runs?: string[] };

export function ComparisonView({ client, ids }: { client: Client; ids: string[] | undefined }): React.ReactElement {
  const { value, failure, reload } = useFetched(
    React.useCallback(() => fetchComparison(client, ids ?? []), [client, ids]),
  );
  if (failure) {
    return <Retry failure={`${failure} The History panel has the runs that are stored.`} onRetry={reload} />;
  }
  if (!value) {
    return <Loading>Reading the {ids?.[1] ? 'runs' : 'run'}…</Loading>;
  }
  const { runs, provenances, sections, results } = value;
  const only = runs.length === 1 ? provenances[0] : null;
  return (
    <div className="hepdeck-Comparison">
      <header>
        {runs.map((run, at) => (
          <Heading
            key={run.id}
            client={client}
            run={run}
            provenance={provenances[at] ?? null}
            which={runs.length === 1 ? null : at ? 'Later' : 'Earlier'}
          />
        ))}
      </header>
      {sections.length > 0 && <Changes sections={sections} resultsDiffer={results.some(({ differs }) => differs)} />}
      {only && only.step_count > 0 && <Steps {...only} />}
      {provenances.some(Boolean) && <Results results={results} />}
      <RunFigures {...value} />
    </div>
  );
}

function Heading(props: {
  client: Client;
  run: Run;
  provenance: ProvenanceSummary | null;
  which: 'Earlier' | 'Later' | null;
}): React.ReactElement {
  const { client, run, provenance, which } = props;
  const action = useAction();
  const [saved, setSaved] = React.useState<string | null>(null);
  const save = () =>
    action.run(async () => {
      const { name, text } = await fetchScript(client, run.id);
      download(name, text);
      setSaved(name);
    });
  return (
    <section aria-label={which ? `${which} run` : 'Run'} data-run={which?.toLowerCase()}>
      <div className="hepdeck-Comparison-run">
        <h2>
          {which && <span className="hepdeck-Comparison-key">{which}</span>}
          {nameOf(run)}
        </h2>
        <small>
          {[formatTimestamp(run.started), placeOf(run)].filter(Boolean).join(' · ')} <RunState run={run} />
        </small>
        {provenance && (
          <ActionButton disabled={action.busy} title="Save a Python script that repeats this run" onClick={save}>
            Export script
          </ActionButton>
        )}
      </div>
      <RunFailure run={run} />
      {!provenance && run.kind === 'analysis' && (
        <Warning>Only the figures of this run are kept. Run its cell again to record its steps and results.</Warning>
      )}
      {provenance?.step_count === 0 && <Warning>{provenance.why_no_script}</Warning>}
      <ActionFailure action={action} />
      <div className="hepdeck-Outcome" role="status">
        {saved && `Saved ${saved}. Start it with python.`}
        {saved && <Warnings texts={provenance?.omissions} />}
      </div>
    </section>
  );
}
