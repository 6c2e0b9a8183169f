/** Short names for the wire shapes. `npm run types` makes schema.ts from the pydantic models. */

import type { components } from './schema';

type Shapes = components['schemas'];

export type BackendInfo = Shapes['BackendInfo'];
export type BackendList = Shapes['BackendList'];
export type Checkup = Shapes['Checkup'];
export type ClusterStatus = Shapes['ClusterStatus'];
export type CredentialStatus = Shapes['CredentialStatus'];
export type JobStatus = Shapes['JobStatus'];
export type LiveMessage = Shapes['LiveMessage'];
export type Log = Shapes['Log'];
export type LogList = Shapes['LogList'];
export type Preview = Shapes['Preview'];
export type RunRecord = Omit<Shapes['RunSummary'], 'files_skipped'>;
export type ScaleRequest = Shapes['ScaleRequest-Input'];
export type StartRequest = Shapes['StartRequest'];
export type TaskRecord = Shapes['TaskRecord'];
export type Watch = Shapes['Watch'];
