import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { State, type Tone } from '../../shared/components/state';
import { counted, formatCount } from '../../shared/format';
import type { JobStatus } from '../api/shapes';

const PAGE = 20;

// The list's order: the jobs that most need attention come first. There are never many ended jobs.
const STATES = ['held', 'ended', 'queued', 'running'] as const;
const TONES: Record<JobStatus['state'], Tone> = { held: 'bad', ended: 'quiet', queued: 'waiting', running: 'good' };

/**
 * A cluster's jobs, collapsed at first. They are drawn a page at a time: there may be thousands, changing every second.
 */
export function Jobs({ jobs, onLog }: { jobs: JobStatus[]; onLog: (job: string) => void }): React.ReactElement {
  const [shown, setShown] = React.useState(0);
  const groups = STATES.map((state) => {
    const members = jobs.filter((job) => job.state === state);
    return { state, members: state === 'ended' ? members.reverse() : members };
  }).filter(({ members }) => members.length);
  const listed = groups.flatMap(({ members }) => members).slice(0, shown);
  return (
    <details className="hepdeck-Jobs" onToggle={({ currentTarget }) => setShown(currentTarget.open ? PAGE : 0)}>
      <summary>
        Jobs: {groups.map(({ state, members }) => `${formatCount(members.length)} ${state}`).join(', ')}
      </summary>
      <ul>
        {listed.map((job) => (
          <Job key={job.name} job={job} onLog={() => onLog(job.name)} />
        ))}
      </ul>
      {shown > 0 && jobs.length > shown && (
        <Button className="hepdeck-Button" onClick={() => setShown(shown + 5 * PAGE)}>
          Show more ({formatCount(jobs.length - shown)} left)
        </Button>
      )}
    </details>
  );
}

function Job({ job, onLog }: { job: JobStatus; onLog: () => void }): React.ReactElement {
  const facts = [
    job.id && `ID ${job.id}`,
    counted(job.workers, 'worker'),
    job.node && `on ${job.node}`,
    job.exit_code !== null && `exit code ${job.exit_code}`,
  ];
  return (
    <li aria-label={job.name}>
      <header>
        <b>{job.name}</b>
        <State state={job.state} tone={job.exit_code ? 'bad' : TONES[job.state]} />
        {job.id && job.state !== 'queued' && (
          <button className="hepdeck-Link" onClick={onLog}>
            Log
          </button>
        )}
      </header>
      <small>{facts.filter(Boolean).join(' · ')}</small>
      {job.reason && <p>{job.reason}</p>}
      {job.log_tail && <pre className="hepdeck-Preformatted">{job.log_tail}</pre>}
    </li>
  );
}
