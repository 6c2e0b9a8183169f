/** What a drafted job would do. */

import * as React from 'react';

import { LocationList } from '../../shared/components/location';
import { Failure, Warnings } from '../../shared/components/notices';
import { counted, formatBytes } from '../../shared/format';
import { api, unwrap, type Shapes } from '../api/client';
import { tierName } from '../labels';

const BYTES: Partial<Record<Shapes['Job']['kind'], string>> = {
  evict: 'would be freed',
  watermarks: 'would be freed, roughly',
  verify: 'would be checked',
  pin: 'in whole files would be pinned',
};

const SHOWN = 10;

export type Draft = { job: Shapes['Job']; steps: Shapes['Step'][] };

export async function withSteps(job: Shapes['Job']): Promise<Draft> {
  const params = { path: { job: String(job.id) }, query: { limit: SHOWN } };
  return { job, steps: (await unwrap(api.GET('/api/jobs/{job}/steps', { params }))).steps };
}

export function Preview({ job, steps }: Draft): React.ReactElement {
  const noun = job.kind === 'scan' || job.kind === 'watermarks' ? 'tier' : 'file';
  const meaning = BYTES[job.kind];
  return (
    <>
      <p role="status">
        {job.steps
          ? `${counted(job.steps, noun)} in ${job.cache}: ${job.summary}.`
          : `There is nothing to do in ${job.cache}.`}
        {job.bytes > 0 && meaning && ` ${formatBytes(job.bytes)} ${meaning}.`}
      </p>
      {job.refusal && <Failure>{job.refusal}</Failure>}
      <Warnings texts={job.remarks} />
      <LocationList
        files={steps.map(({ url, bytes, ...tier }) => ({
          url,
          note: [tierName(tier), bytes && formatBytes(bytes)].filter(Boolean).join(' · '),
        }))}
      />
      {job.steps > steps.length && <p>And {counted(job.steps - steps.length, `more ${noun}`)}.</p>}
    </>
  );
}
