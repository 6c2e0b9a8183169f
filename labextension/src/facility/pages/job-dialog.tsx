/** Every change to a cache goes this way: a form, a preview of the very steps, and then a job. */

import * as React from 'react';

import { Choice, Field, named } from '../../caches/controls';
import { Location } from '../../caches/usage';
import { useFetched } from '../../components/fetched';
import { Warning } from '../../components/notices';
import { counted, formatBytes } from '../../format';
import { answer, api, fetchOverview, fetchQuotas, type Shapes } from '../api/client';
import { go } from '../frame/address';
import { Dialog, Opener } from '../frame/dialog';
import { Text, Tick } from '../frame/parts';

type Request = Shapes['JobRequest'];
type Given = Pick<Request, 'kind'> & Partial<Request>;

export const VERBS: Record<Request['kind'], string> = {
  evict: 'Evict',
  pin: 'Pin',
  unpin: 'Unpin',
  warm: 'Warm',
  verify: 'Verify',
  watermarks: 'Set watermarks',
  scan: 'Scan',
};

const BYTES: Partial<Record<Request['kind'], string>> = {
  evict: 'would be freed',
  watermarks: 'or more would be freed',
  verify: 'would be checked',
  pin: 'in whole files would be pinned',
};

const SHOWN = 10;

type Draft = { job: Shapes['Job']; steps: Shapes['Step'][] };

interface Choices {
  request: Given;
  /** The ticked rows of the list of files. They say which caches and tiers are meant. */
  ticked?: readonly Shapes['IndexedFile'][];
}

export function nameOf({ kind, agent }: { kind: string; agent: string | null }): string {
  return agent ? `${kind} on ${agent}` : kind;
}

export function JobButton({ label, off, ...choices }: Choices & { label: string; off?: boolean }): React.ReactElement {
  return (
    <Opener label={label} off={off}>
      {(close) => <JobDialog {...choices} onClose={close} />}
    </Opener>
  );
}

function JobDialog({ request: given, ticked, onClose }: Choices & { onClose: () => void }): React.ReactElement {
  const { kind } = given;
  const caches = useFetched(fetchOverview).value?.caches ?? [];
  const groups = useFetched(fetchQuotas).value?.quotas.filter((each) => each.kind === 'group') ?? [];
  const [form, setForm] = React.useState({
    cache: '',
    tier: '',
    group: '',
    urls: '',
    columns: '',
    days: '',
    high: '',
    low: '',
  });
  const [flags, setFlags] = React.useState({ pinned_too: false, orphans: false });
  const [drafts, setDrafts] = React.useState<Draft[] | null>(null);
  const bound = (name: keyof typeof form) => ({
    value: form[name],
    onChange: (value: string) => setForm({ ...form, [name]: value, ...(name === 'cache' && { tier: '' }) }),
  });

  const able = caches.filter(({ tiers }) => tiers.some(({ abilities }) => abilities.includes(kind)));
  // Of several caches, none is taken for granted.
  const cache = given.cache ?? (able.length === 1 ? able[0]?.name : undefined) ?? form.cache;
  const tiers =
    able.find(({ name }) => name === cache)?.tiers.filter(({ abilities }) => abilities.includes(kind)) ?? [];
  const needsFiles = kind === 'warm' && !given.urls && !given.dataset;

  // A job works on one cache, so rows of several caches make a job for each.
  const places = ticked
    ? [...new Set(ticked.map((file) => file.cache))].map((name) => ({
        cache: name,
        files: ticked.filter((file) => file.cache === name).map(({ id }) => id),
      }))
    : [{ cache, tier: form.tier ? Number(form.tier) : null }];

  async function draft(place: (typeof places)[number]): Promise<Draft> {
    const body: Request = {
      ...given,
      ...flags,
      ...place,
      group: form.group || null,
      unused_seconds: form.days ? 86_400 * Number(form.days) : null,
      limit: form.high || null,
      low_watermark: form.low || null,
      columns: kind === 'warm' ? form.columns.split(/[\s,]+/).filter(Boolean) : null,
      ...(needsFiles && { urls: form.urls.split('\n').filter((line) => line.trim()) }),
    };
    const job = await answer(api.POST('/api/jobs', { body }));
    const params = { path: { job: String(job.id) }, query: { limit: SHOWN } };
    return { job, steps: (await answer(api.GET('/api/jobs/{job}/steps', { params }))).steps };
  }

  async function preview(): Promise<false> {
    setDrafts(await Promise.all(places.map(draft)));
    return false;
  }

  const due = drafts?.filter(({ job }) => job.steps > 0).map(({ job }) => job.id) ?? [];

  async function start(): Promise<void> {
    for (const id of due) {
      await answer(api.POST('/api/jobs/{job}/start', { params: { path: { job: String(id) } } }));
      // If the next one fails, the dialog offers only those that have not started.
      setDrafts((before) => before?.filter(({ job }) => job.id !== id) ?? null);
    }
    go('jobs', due.length === 1 ? { id: due[0] } : {});
  }

  const fixed = ticked ? places.map((place) => place.cache).join(', ') : given.cache;
  return (
    <Dialog
      title={`${VERBS[kind]}${fixed ? ` in ${fixed}` : ''}`}
      verb={drafts ? VERBS[kind] : 'Preview'}
      grave={drafts !== null && (kind === 'evict' || kind === 'watermarks')}
      off={drafts ? !due.length : !ticked && !cache}
      onSubmit={drafts ? start : preview}
      onClose={onClose}
    >
      {drafts ? (
        drafts.map((each) => <Preview key={each.job.id} {...each} />)
      ) : (
        <>
          {!fixed && (
            <Choice
              title="Cache"
              wide
              options={[...(cache ? [] : [{ value: '', label: 'Choose one' }]), ...named(able.map(({ name }) => name))]}
              {...bound('cache')}
              value={cache}
            />
          )}
          {!ticked && tiers.length > 1 && (
            <Choice
              title="Tier"
              wide
              options={[
                { value: '', label: 'All' },
                ...tiers.map((tier) => ({ value: String(tier.id), label: nameOf(tier) })),
              ]}
              {...bound('tier')}
            />
          )}
          {needsFiles && (
            <Field title="Files, one a line" wide>
              <textarea
                required
                wrap="off"
                value={form.urls}
                onChange={(event) => bound('urls').onChange(event.target.value)}
              />
            </Field>
          )}
          {kind === 'warm' && <Text title="Columns" required placeholder="nMuon, Muon_*" {...bound('columns')} />}
          {kind === 'pin' && groups.length > 0 && (
            <Choice
              title="On the quota of"
              wide
              options={[{ value: '', label: 'Yourself' }, ...named(groups.map(({ name }) => name))]}
              {...bound('group')}
            />
          )}
          {kind === 'evict' && (
            <>
              <Text title="Only if unused for this many days" type="number" {...bound('days')} />
              <Tick
                title="Only left-overs"
                value={flags.orphans}
                onChange={(orphans) => setFlags({ ...flags, orphans })}
              />
              <Tick
                title="Pinned files too"
                value={flags.pinned_too}
                onChange={(pinned_too) => setFlags({ ...flags, pinned_too })}
              />
            </>
          )}
          {kind === 'watermarks' && (
            <>
              <Text title="Start evicting at" required placeholder="2TB" {...bound('high')} />
              <Text title="Stop evicting at" placeholder="Nine tenths of that" {...bound('low')} />
            </>
          )}
          <p>Nothing changes until you have seen the preview.</p>
        </>
      )}
    </Dialog>
  );
}

function Preview({ job, steps }: Draft): React.ReactElement {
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
      {job.remarks.map((remark) => (
        <Warning key={remark}>{remark}</Warning>
      ))}
      <ul className="hepdeck-Steps">
        {steps.map(({ url, bytes, ...tier }, index) => (
          <li key={index}>
            <Location url={url} />
            <span>{[nameOf(tier), bytes && formatBytes(bytes)].filter(Boolean).join(' · ')}</span>
          </li>
        ))}
      </ul>
      {job.steps > steps.length && <p>And {counted(job.steps - steps.length, `more ${noun}`)}.</p>}
    </>
  );
}
