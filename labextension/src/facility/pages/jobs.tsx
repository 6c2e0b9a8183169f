import * as React from 'react';

import { ActionButton } from '../../shared/components/button';
import { Checkbox } from '../../shared/components/fields';
import { Empty, Failure, Warning } from '../../shared/components/notices';
import { ShareBar } from '../../shared/components/share-bar';
import { State, type Tone } from '../../shared/components/state';
import { formatBytes, formatCount } from '../../shared/format';
import { useAction } from '../../shared/hooks/action';
import { api, unwrap, type Shapes } from '../api/client';
import { DialogButton } from '../components/dialog';
import { Card, Note, Page, Tiles, Timestamp } from '../components/layout';
import { Loaded, usePolled } from '../components/polled';
import { RetryDialog } from '../components/retry-dialog';
import { Table, TablePager, usePaging } from '../components/table';
import { VERBS } from '../labels';
import { link } from '../route';

const TONES: Record<Shapes['Job' | 'Step']['state'], Tone> = {
  draft: 'quiet',
  waiting: 'waiting',
  running: 'busy',
  done: 'good',
  failed: 'bad',
  skipped: 'quiet',
  cancelled: 'quiet',
};

export function JobsPage(): React.ReactElement {
  const paging = usePaging(50);
  const { query } = paging;
  const list = usePolled(React.useCallback(() => unwrap(api.GET('/api/jobs', { params: { query } })), [query]));
  return (
    <Page title="Jobs" about="Work on caches. It goes on when you close the page, and when the app restarts.">
      <Loaded from={list} what="the jobs">
        {({ jobs, total }) =>
          total ? (
            <>
              <Table
                label="Jobs"
                items={jobs}
                keyOf={({ id }) => id}
                columns={[
                  {
                    title: 'Job',
                    cell: (job) => (
                      <>
                        <a href={link('jobs', { id: job.id })}>{titleOf(job)}</a>
                        <Note>{job.summary}</Note>
                      </>
                    ),
                  },
                  { title: 'Owner', kind: 'brief', cell: ({ owner }) => owner },
                  { title: 'Created', kind: 'brief', cell: ({ created }) => <Timestamp time={created} /> },
                  { title: 'State', kind: 'brief', cell: (job) => <JobState job={job} /> },
                  { title: 'Steps', kind: 'figure', cell: stepsOf },
                ]}
              />
              <TablePager noun="jobs" paging={paging} total={total} />
            </>
          ) : (
            <Empty>No jobs yet. Start one from a dataset, or from a cache’s contents.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

export function JobPage({ id }: { id: string }): React.ReactElement {
  const paging = usePaging(50);
  const [failed, setFailed] = React.useState(false);
  const { query } = paging;
  const action = useAction();
  const polled = usePolled(
    React.useCallback(async () => {
      const path = { job: id };
      const job = await unwrap(api.GET('/api/jobs/{job}', { params: { path } }));
      return {
        job,
        ...(await unwrap(api.GET('/api/jobs/{job}/steps', { params: { path, query: { ...query, failed } } }))),
      };
    }, [id, query, failed]),
    1,
  );
  const job = polled.value?.job;
  const cancel = () =>
    action.run(() => unwrap(api.POST('/api/jobs/{job}/cancel', { params: { path: { job: id } } })).then(polled.reload));
  return (
    <Page
      title={job ? titleOf(job) : 'Job'}
      about={job?.summary}
      actions={
        job?.state === 'running' ? (
          <ActionButton onClick={cancel}>Cancel the job</ActionButton>
        ) : (
          job &&
          job.steps_failed > 0 && (
            <DialogButton label="Retry…">{(close) => <RetryDialog failed={job} onClose={close} />}</DialogButton>
          )
        )
      }
    >
      {action.failure && <Failure>{action.failure}</Failure>}
      <Loaded from={polled} what="the job">
        {({ job, steps, total }) => (
          <>
            <Tiles
              figures={{
                State: <JobState job={job} />,
                Steps: stepsOf(job),
                Failed: formatCount(job.steps_failed),
                Bytes: formatBytes(job.bytes_done),
                Owner: job.owner,
              }}
            />
            <ShareBar role="progressbar" label="Steps ended" share={job.steps ? job.steps_ended / job.steps : 1} />
            {job.waiting_for && <Warning>{job.waiting_for}</Warning>}
            <Card title="Steps" aside={<Checkbox title="Only failed ones" value={failed} onChange={setFailed} />}>
              <Table
                label="Steps"
                items={steps}
                keyOf={({ url, kind, agent }) => `${url} ${kind} ${agent ?? ''}`}
                columns={[
                  {
                    title: 'File or tier',
                    cell: ({ url, note }) => (
                      <>
                        {url}
                        {note && <Note>{note}</Note>}
                      </>
                    ),
                  },
                  { title: 'In', kind: 'brief', cell: ({ kind, agent }) => agent ?? kind },
                  { title: 'State', kind: 'brief', cell: ({ state }) => <State state={state} tone={TONES[state]} /> },
                  { title: 'Bytes', kind: 'figure', cell: ({ bytes }) => formatBytes(bytes) },
                ]}
              />
              <TablePager noun="steps" paging={paging} total={total} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function JobState({ job }: { job: Shapes['Job'] }): React.ReactElement {
  if (job.queued || job.waiting_for) {
    return <State state={job.queued ? 'queued' : 'waiting'} tone="waiting" />;
  }
  return <State state={job.state} tone={TONES[job.state]} />;
}

function titleOf({ id, kind, cache }: Shapes['Job']): string {
  return `Job ${id}: ${VERBS[kind].toLowerCase()} in ${cache}`;
}

function stepsOf({ steps, steps_ended }: Shapes['Job']): string {
  return `${formatCount(steps_ended)} of ${formatCount(steps)}`;
}
