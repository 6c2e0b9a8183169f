/** The dialog for every change to a cache: a form, then a preview of the exact steps, and then the job starts. */

import * as React from 'react';

import { Checkbox, Field, optionsFromNames, SelectField, TextField } from '../../shared/components/fields';
import { useFetched } from '../../shared/hooks/fetched';
import { canDo } from '../abilities';
import { api, fetchOverview, fetchQuotas, unwrap, type Shapes } from '../api/client';
import { tierName, VERBS } from '../labels';
import { navigate } from '../route';
import { Dialog, DialogButton } from './dialog';
import { Preview, withSteps, type Draft } from './job-preview';

type Request = Shapes['JobRequest'];
type PartialRequest = Pick<Request, 'kind'> & Partial<Request>;

interface JobTarget {
  request: PartialRequest;
  /** The ticked rows of the list of files, which determine the caches and tiers. */
  ticked?: readonly Shapes['IndexedFile'][];
  /** The caches that hold the files, the fullest first. */
  holders?: readonly string[];
}

export function JobButton({
  label,
  disabled,
  ...choices
}: JobTarget & { label: string; disabled?: boolean }): React.ReactElement {
  return (
    <DialogButton label={label} disabled={disabled}>
      {(close) => <JobDialog {...choices} onClose={close} />}
    </DialogButton>
  );
}

function JobDialog({
  request: given,
  ticked,
  holders,
  onClose,
}: JobTarget & { onClose: () => void }): React.ReactElement {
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

  const capable = caches.filter(({ tiers }) => canDo(tiers, kind));
  // If several caches could do the job, the user must choose one, unless just one of them holds the files.
  const likely = capable.length === 1 ? capable : capable.filter(({ name }) => holders?.includes(name));
  const cache = given.cache ?? (form.cache || ((likely.length === 1 ? likely[0]?.name : undefined) ?? ''));
  const tiers =
    capable.find(({ name }) => name === cache)?.tiers.filter(({ abilities }) => abilities.includes(kind)) ?? [];
  const needsFiles = !(ticked ?? given.urls ?? given.dataset ?? given.search) && (kind === 'warm' || kind === 'pin');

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
      ...(needsFiles && { text: form.urls }),
    };
    return withSteps(await unwrap(api.POST('/api/jobs', { body })));
  }

  async function preview(): Promise<false> {
    setDrafts(await Promise.all(places.map(draft)));
    return false;
  }

  const startable = drafts?.filter(({ job }) => job.steps > 0 && !job.refusal).map(({ job }) => job.id) ?? [];

  async function start(): Promise<void> {
    for (const id of startable) {
      await unwrap(api.POST('/api/jobs/{job}/start', { params: { path: { job: String(id) } } }));
      // If the next job fails to start, the dialog offers only those that have not started.
      setDrafts((before) => before?.filter(({ job }) => job.id !== id) ?? null);
    }
    navigate('jobs', startable.length === 1 ? { id: startable[0] } : {});
  }

  const fixed = ticked ? places.map((place) => place.cache).join(', ') : given.cache;
  return (
    <Dialog
      title={`${VERBS[kind]}${fixed ? ` in ${fixed}` : ''}`}
      verb={drafts ? VERBS[kind] : 'Preview'}
      destructive={drafts !== null && (kind === 'evict' || kind === 'watermarks')}
      disabled={drafts ? !startable.length : !ticked && !cache}
      onSubmit={drafts ? start : preview}
      onClose={onClose}
    >
      {drafts ? (
        drafts.map((each) => <Preview key={each.job.id} {...each} />)
      ) : (
        <>
          {!fixed && (
            <SelectField
              title="Cache"
              wide
              options={[
                ...(cache ? [] : [{ value: '', label: 'Choose one' }]),
                ...optionsFromNames(capable.map(({ name }) => name)),
              ]}
              {...bound('cache')}
              value={cache}
            />
          )}
          {!ticked && tiers.length > 1 && (
            <SelectField
              title="Tier"
              wide
              options={[
                { value: '', label: 'All' },
                ...tiers.map((tier) => ({ value: String(tier.id), label: tierName(tier) })),
              ]}
              {...bound('tier')}
            />
          )}
          {needsFiles && (
            <Field title="Files" wide>
              <textarea
                required
                wrap="off"
                value={form.urls}
                onChange={(event) => bound('urls').onChange(event.target.value)}
              />
            </Field>
          )}
          {kind === 'warm' && <TextField title="Columns" required placeholder="nMuon, Muon_*" {...bound('columns')} />}
          {kind === 'pin' && groups.length > 0 && (
            <SelectField
              title="On the quota of"
              wide
              options={[{ value: '', label: 'Yourself' }, ...optionsFromNames(groups.map(({ name }) => name))]}
              {...bound('group')}
            />
          )}
          {kind === 'evict' && (
            <>
              <TextField title="Only if unused for this many days" type="number" {...bound('days')} />
              <Checkbox
                title="Only left-overs"
                value={flags.orphans}
                onChange={(orphans) => setFlags({ ...flags, orphans })}
              />
              <Checkbox
                title="Pinned files too"
                value={flags.pinned_too}
                onChange={(pinned_too) => setFlags({ ...flags, pinned_too })}
              />
            </>
          )}
          {kind === 'watermarks' && (
            <>
              <TextField title="Start evicting at" required placeholder="2TB" {...bound('high')} />
              <TextField title="Stop evicting at" placeholder="Nine tenths of that" {...bound('low')} />
            </>
          )}
          <p>Nothing changes until you have seen the preview.</p>
        </>
      )}
    </Dialog>
  );
}
