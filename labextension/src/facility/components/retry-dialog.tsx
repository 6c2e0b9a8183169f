/** Tries a job's failed steps again, after a preview of them. */

import * as React from 'react';

import { useFetched } from '../../shared/hooks/fetched';
import { api, unwrap, type Shapes } from '../api/client';
import { VERBS } from '../labels';
import { navigate } from '../route';
import { Dialog } from './dialog';
import { Preview, withSteps } from './job-preview';
import { Loaded } from './polled';

export function RetryDialog(props: { failed: Shapes['Job']; onClose: () => void }): React.ReactElement {
  const { id, kind } = props.failed;
  const draft = useFetched(
    React.useCallback(
      () => unwrap(api.POST('/api/jobs/{job}/retry', { params: { path: { job: String(id) } } })).then(withSteps),
      [id],
    ),
  );
  const job = draft.value?.job;

  async function start(): Promise<void> {
    await unwrap(api.POST('/api/jobs/{job}/start', { params: { path: { job: String(job?.id) } } }));
    navigate('jobs', { id: job?.id });
  }

  return (
    <Dialog
      title="Try the failed steps again"
      verb={VERBS[kind]}
      destructive={kind === 'evict' || kind === 'watermarks'}
      disabled={!job?.steps || job.refusal !== null}
      onSubmit={start}
      onClose={props.onClose}
    >
      <Loaded from={draft} what="the preview">
        {(shown) => <Preview {...shown} />}
      </Loaded>
    </Dialog>
  );
}
