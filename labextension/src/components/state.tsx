import * as React from 'react';

import type { ClusterStatus, JobStatus, RunRecord } from '../api/shapes';

export type Tone = 'busy' | 'waiting' | 'good' | 'bad' | 'quiet';

/** The state of a cluster, a job or a run, in a word with a coloured mark. */
export function State(props: {
  state:
    | (ClusterStatus | JobStatus | RunRecord)['state']
    | 'waiting'
    | 'stopping'
    | 'silent'
    | 'reachable'
    | 'unreachable'
    | 'skipped'
    | 'draft';
  tone: Tone;
}): React.ReactElement {
  return (
    <span className="hepdeck-State" data-tone={props.tone}>
      {props.tone === 'busy' ? <span className="hepdeck-Spinner" /> : <span className="hepdeck-State-mark" />}
      {props.state.charAt(0).toUpperCase() + props.state.slice(1)}
    </span>
  );
}
