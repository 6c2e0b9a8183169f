import type { Span } from '../api/shapes';

/** The user's settings. schema/preferences.json describes them, and has the defaults. */
export interface Preferences {
  readonly period: Span;
  readonly notifyLongRuns: boolean;
  readonly longRunSeconds: number;
  readonly notifyHeldJobs: boolean;
  readonly showStatus: boolean;
  readonly pointDask: boolean;
}
