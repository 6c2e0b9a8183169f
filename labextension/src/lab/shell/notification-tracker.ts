/** Works out which notifications the user has not been shown yet. */

import { counted, formatSeconds } from '../../shared/format';
import type { ClusterStatus, Run } from '../api/shapes';

export class NotificationTracker {
  private runs: Set<string> | null = null;
  private holds = new Set<string>();
  private stops = new Set<string>();

  /**
   * Return a notification for each long run that has ended since the last call. The first call returns none, since its
   * runs ended before the page opened.
   */
  newEndedRuns(ended: readonly Run[], longSeconds: number): { text: string; good: boolean }[] {
    const known = this.runs;
    this.runs = new Set(ended.map(({ id }) => id));
    return (
      ended
        .filter((run) => known && !known.has(run.id) && run.seconds >= longSeconds)
        // A user who cancelled a run needs no notification. A run that was cancelled otherwise has an error.
        .filter((run) => run.state !== 'cancelled' || run.error)
        .map((run) => {
          const skipped = run.files_skipped ? `, leaving out ${counted(run.files_skipped, 'file')}` : '';
          const how =
            run.state === 'done' ? 'finished in' : run.state === 'failed' ? 'failed after' : 'was cut off after';
          const text = `The run on ${run.cluster} ${how} ${formatSeconds(run.seconds)}${skipped}. ${run.error ?? ''}`;
          return { text: text.trim(), good: run.state === 'done' && !skipped };
        })
    );
  }

  /** Return a notification for each cluster that an admin has stopped, even before the page opened. */
  newStops(clusters: readonly ClusterStatus[]): string[] {
    const fresh = clusters.filter(
      ({ name, started, state, stopped_by }) =>
        state === 'ended' && stopped_by && !this.stops.has(`${name} ${started}`),
    );
    fresh.forEach(({ name, started }) => this.stops.add(`${name} ${started}`));
    return fresh.map(({ name, message }) => `${name} has ended. ${message ?? ''}`);
  }

  /** Return one notification for a cluster when it gets a held job, and no other until none of its jobs is held. */
  newHolds(clusters: readonly ClusterStatus[]): string[] {
    const known = this.holds;
    const holds = clusters.flatMap(({ name, jobs }) => {
      const held = jobs.find(({ state }) => state === 'held');
      return held ? [{ name, reason: held.reason ?? 'no reason is given' }] : [];
    });
    // An unreachable cluster lists no jobs, but still has them.
    const unreachable = clusters.filter(({ name, state }) => state === 'unreachable' && known.has(name));
    this.holds = new Set([...holds, ...unreachable].map(({ name }) => name));
    return holds
      .filter(({ name }) => !known.has(name))
      .map(({ name, reason }) => `A job of ${name} is held: ${reason}`);
  }
}
