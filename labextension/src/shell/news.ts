/** Picks out what the user has not been told yet. */

import type { Run } from '../activity/shapes';
import type { ClusterStatus } from '../api/shapes';
import { counted, formatSeconds } from '../format';

export class News {
  private runs: Set<string> | null = null;
  private holds = new Set<string>();
  private stops = new Set<string>();

  /** Long runs that have ended since the last call. Those of the first call ended before the page opened. */
  ofRuns(ended: readonly Run[], longSeconds: number): { text: string; good: boolean }[] {
    const known = this.runs;
    this.runs = new Set(ended.map(({ id }) => id));
    return (
      ended
        .filter((run) => known && !known.has(run.id) && run.seconds >= longSeconds)
        // Whoever cancelled a run knows of it. Otherwise its record says what ended it.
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

  /** Clusters that an admin has had stopped, also before the page opened. */
  ofStops(clusters: readonly ClusterStatus[]): string[] {
    const untold = clusters.filter(
      ({ name, started, state, stopped_by }) =>
        state === 'ended' && stopped_by && !this.stops.has(`${name} ${started}`),
    );
    untold.forEach(({ name, started }) => this.stops.add(`${name} ${started}`));
    return untold.map(({ name, message }) => `${name} has ended. ${message ?? ''}`);
  }

  /** One for each cluster that has come to have held jobs, however many follow while any is held. */
  ofHolds(clusters: readonly ClusterStatus[]): string[] {
    const known = this.holds;
    const holds = clusters.flatMap(({ name, jobs }) => {
      const held = jobs.find(({ state }) => state === 'held');
      return held ? [{ name, reason: held.reason ?? 'no reason is given' }] : [];
    });
    // A cluster that is slow to answer lists no jobs, and still has them.
    const silent = clusters.filter(({ name, state }) => state === 'unreachable' && known.has(name));
    this.holds = new Set([...holds, ...silent].map(({ name }) => name));
    return holds
      .filter(({ name }) => !known.has(name))
      .map(({ name, reason }) => `A job of ${name} is held: ${reason}`);
  }
}
