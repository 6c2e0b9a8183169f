/** Questions to the Jupyter server, which holds the dataset view's live cuts in a process. */

import { UUID } from '@lumino/coreutils';

import { messageOf } from '../../shared/errors';
import type { Client } from '../api/client';
import type { Channel, Progress } from './session';
import type { CutAnswer, CutView, ExplorationProgress, ExplorationRequest } from './shapes';

const POLL_MILLISECONDS = 700;

export class ServerChannel {
  private readonly path = `explorations/${UUID.uuid4()}`;

  constructor(
    private readonly client: Client,
    private readonly request: ExplorationRequest,
  ) {}

  open(onProgress: (progress: Progress) => void): Promise<CutView> {
    return this.watched(this.client.json('PUT', this.path, this.request), onProgress);
  }

  readonly ask: Channel = async (question, onProgress) => {
    const send = () => this.watched(this.client.json<CutAnswer>('POST', 'exploration-questions', question), onProgress);
    try {
      // The process ends when it is idle, and forgets what it had on a cluster that has stopped.
      return await send().catch(() => this.open(onProgress).then(send));
    } catch (error) {
      return { failure: messageOf(error), code: null, results: null, n_minus_one: null, events: null };
    }
  };

  private async watched<T>(work: Promise<T>, onProgress: (progress: Progress) => void): Promise<T> {
    const { client, request, path } = this;
    const poll = window.setInterval(() => {
      client.json<ExplorationProgress>('GET', path).then(
        ({ text, run }) => onProgress({ text, ...(run && { cancel: () => client.cancel(request.plot.cluster, run) }) }),
        () => undefined, // `work` fails too, and says why
      );
    }, POLL_MILLISECONDS);
    try {
      return await work;
    } finally {
      clearInterval(poll);
    }
  }
}
