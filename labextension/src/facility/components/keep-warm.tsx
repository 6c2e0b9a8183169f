/** Whether a dataset is kept warm, and the dialog that says how. */

import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { SelectField, TextField } from '../../shared/components/fields';
import { Empty, Failure, Warning } from '../../shared/components/notices';
import { formatRate } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import { api, unwrap, type Shapes } from '../api/client';
import { tierName } from '../labels';
import { link } from '../route';
import { Dialog, DialogButton } from './dialog';
import { Card, Note, Tiles } from './layout';
import { Loaded, usePolled } from './polled';

interface Subject {
  dataset: Shapes['DatasetSummary'];
  /** The tiers that can be warmed. */
  tiers: Shapes['TierState'][];
}

const HOURS = Array.from({ length: 24 }, (_, hour) => ({ value: String(hour), label: `${hour}:00` }));

export function KeepWarm({ dataset, tiers }: Subject): React.ReactElement {
  const params = React.useMemo(() => ({ path: { dataset: String(dataset.id) } }), [dataset.id]);
  const state = usePolled(
    React.useCallback(() => unwrap(api.GET('/api/datasets/{dataset}/warm', { params })), [params]),
  );
  const action = useAction();
  const stop = () =>
    action.run(() => unwrap(api.DELETE('/api/datasets/{dataset}/warm', { params })).then(state.reload));
  const known = state.value;
  const actions = dataset.editable && known && (
    <div className="hepdeck-Row">
      <DialogButton label={known.policy ? 'Change…' : 'Keep warm…'}>
        {(close) => <PolicyDialog {...{ dataset, tiers, known }} onClose={close} onDone={state.reload} />}
      </DialogButton>
      {known.policy && <ActionButton onClick={stop}>Stop</ActionButton>}
    </div>
  );
  return (
    <Card title="Kept warm" aside={actions}>
      {action.failure && <Failure>{action.failure}</Failure>}
      <Loaded from={state} what="whether it is kept warm">
        {({ policy, time_zone }) =>
          policy ? (
            <>
              <Tiles
                figures={{
                  In: policy.cache,
                  'At up to': formatRate(policy.rate),
                  When: policy.hours === 24 ? 'All day' : `${policy.first_hour}:00 to ${endOf(policy)}:00 ${time_zone}`,
                  'Latest job': policy.job ? <a href={link('jobs', { id: policy.job })}>Job {policy.job}</a> : '–',
                }}
              />
              <Note>
                {policy.columns.length
                  ? `Columns: ${policy.columns.join(', ')}`
                  : 'No columns yet. They are found some minutes after a run has read the dataset through this cache.'}
              </Note>
              {policy.problem && <Warning>{policy.problem}</Warning>}
            </>
          ) : (
            <Empty>What is evicted or has changed is fetched only when a run needs it.</Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function PolicyDialog(
  props: Subject & { known: Shapes['WarmState']; onClose: () => void; onDone: () => void },
): React.ReactElement {
  const { dataset, tiers } = props;
  const { policy, time_zone } = props.known;
  const holder = tiers.find((tier) => dataset.caches.some(({ cache }) => cache === tier.cache));
  const [form, setForm] = React.useState({
    tier: String(policy?.tier ?? (holder ?? tiers[0])?.id),
    rate: policy ? `${policy.rate / 1e6}MB` : '50MB',
    from: String(policy?.first_hour ?? 0),
    to: String(policy ? endOf(policy) : 0),
  });
  const bound = (name: keyof typeof form) => ({
    value: form[name],
    onChange: (value: string) => setForm({ ...form, [name]: value }),
  });
  const body = {
    tier: Number(form.tier),
    rate: form.rate.replace(/\s*\/s\s*$/, ''),
    first_hour: Number(form.from),
    hours: (Number(form.to) - Number(form.from) + 24) % 24 || 24,
    check_hours: policy?.check_hours,
  };
  const params = { path: { dataset: String(dataset.id) } };
  const save = () => unwrap(api.PUT('/api/datasets/{dataset}/warm', { params, body })).then(props.onDone);
  const options = tiers.map((tier) => ({ value: String(tier.id), label: `${tier.cache}: ${tierName(tier)}` }));
  return (
    <Dialog title={`Keep ${dataset.name} warm`} verb="Save" onSubmit={save} onClose={props.onClose}>
      <SelectField title="In" wide options={options} {...bound('tier')} />
      <TextField title="At most this much a second" required {...bound('rate')} />
      <SelectField title={`From (${time_zone})`} wide options={HOURS} {...bound('from')} />
      <SelectField title="Until, or the same hour for all day" wide options={HOURS} {...bound('to')} />
      <p>
        The columns that runs leave in this cache are fetched for every file, and again after an eviction or a change.
      </p>
    </Dialog>
  );
}

function endOf({ first_hour, hours }: Shapes['WarmPolicy']): number {
  return (first_hour + hours) % 24;
}
