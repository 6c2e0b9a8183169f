import * as React from 'react';

import { Act } from '../../caches/controls';
import { Bar } from '../../caches/usage';
import { useAction } from '../../components/action';
import { Empty, Failure, Warning } from '../../components/notices';
import { State, type Tone } from '../../components/state';
import { formatBytes, formatCount } from '../../format';
import { answer, api, type Shapes } from '../api/client';
import { link } from '../frame/address';
import { Aside, Card, Moment, Page, Tick, Tiles } from '../frame/parts';
import { Loaded, usePolled } from '../frame/polled';
import { Pages, Table, usePaging } from '../frame/table';
import { VERBS } from './job-dialog';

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
  const list = usePolled(React.useCallback(() => answer(api.GET('/api/jobs', { params: { query } })), [query]));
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
                        <Aside>{job.summary}</Aside>
                      </>
                    ),
                  },
                  { title: 'Owner', kind: 'brief', cell: ({ owner }) => owner },
                  { title: 'Created', kind: 'brief', cell: ({ created }) => <Moment time={created} /> },
                  { title: 'State', kind: 'brief', cell: ({ state }) => <State state={state} tone={TONES[state]} /> },
                  { title: 'Steps', kind: 'figure', cell: stepsOf },
                ]}
              />
              <Pages noun="jobs" paging={paging} total={total} />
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
  const seen = usePolled(
    React.useCallback(async () => {
      const path = { job: id };
      const job = await answer(api.GET('/api/jobs/{job}', { params: { path } }));
      return {
        job,
        ...(await answer(api.GET('/api/jobs/{job}/steps', { params: { path, query: { ...query, failed } } }))),
      };
    }, [id, query, failed]),
    1,
  );
  const job = seen.value?.job;
  const cancel = () =>
    action.run(() => answer(api.POST('/api/jobs/{job}/cancel', { params: { path: { job: id } } })).then(seen.reload));
  return (
    <Page
      title={job ? titleOf(job) : 'Job'}
      about={job?.summary}
      actions={job?.state === 'running' && <Act onClick={cancel}>Cancel the job</Act>}
    >
      {action.failure && <Failure>{action.failure}</Failure>}
      <Loaded from={seen} what="the job">
        {({ job, steps, total }) => (
          <>
            <Tiles
              figures={{
                State: <State state={job.state} tone={TONES[job.state]} />,
                Steps: stepsOf(job),
                Failed: formatCount(job.steps_failed),
                Bytes: formatBytes(job.bytes_done),
                Owner: job.owner,
              }}
            />
            <Bar role="progressbar" label="Steps ended" share={job.steps ? job.steps_ended / job.steps : 1} />
            {job.waiting_for && <Warning>{job.waiting_for}</Warning>}
            <Card title="Steps" aside={<Tick title="Only failed ones" value={failed} onChange={setFailed} />}>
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
                        {note && <Aside>{note}</Aside>}
                      </>
                    ),
                  },
                  { title: 'In', kind: 'brief', cell: ({ kind, agent }) => agent ?? kind },
                  { title: 'State', kind: 'brief', cell: ({ state }) => <State state={state} tone={TONES[state]} /> },
                  { title: 'Bytes', kind: 'figure', cell: ({ bytes }) => formatBytes(bytes) },
                ]}
              />
              <Pages noun="steps" paging={paging} total={total} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function titleOf({ id, kind, cache }: Shapes['Job']): string {
  return `Job ${id}: ${VERBS[kind].toLowerCase()} in ${cache}`;
}

function stepsOf({ steps, steps_ended }: Shapes['Job']): string {
  return `${formatCount(steps_ended)} of ${formatCount(steps)}`;
}
