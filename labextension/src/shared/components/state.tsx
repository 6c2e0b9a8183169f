import * as React from 'react';

export type Tone = 'busy' | 'waiting' | 'good' | 'bad' | 'quiet';

export const RUN_TONES = { running: 'busy', done: 'good', failed: 'bad', cancelled: 'quiet' } as const;

/** The state of a cluster, a job or a run, in a word with a coloured mark. */
export function State(props: { state: string; tone: Tone }): React.ReactElement {
  return (
    <span className="hepdeck-State" data-tone={props.tone}>
      {props.tone === 'busy' ? <span className="hepdeck-Spinner" /> : <span className="hepdeck-State-mark" />}
      {props.state.charAt(0).toUpperCase() + props.state.slice(1)}
    </span>
  );
}
