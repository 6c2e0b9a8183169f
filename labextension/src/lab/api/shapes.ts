/** Short names for the wire shapes. `npm run types` makes schema.ts from the pydantic models. */

import type { components } from './schema';

type Shapes = components['schemas'];

export type BackendInfo = Shapes['BackendInfo'];
export type BackendList = Shapes['BackendList'];
export type BackgroundOperation = Shapes['BackgroundOperation'];
export type BarKind = Shapes['BarKind'];
export type CachedFile = Shapes['CachedFile'];
export type Chart = Shapes['Chart'];
export type ChartQuery = Shapes['ChartQuery'];
export type ClusterSetup = Shapes['ClusterSetup'];
export type ClusterStatus = Shapes['ClusterStatus'];
export type CredentialStatus = Shapes['CredentialStatus'];
export type Dataset = Shapes['Dataset'];
export type DoctorReport = Shapes['DoctorReport'];
export type Evicted = Shapes['Evicted'];
export type Export = Shapes['Export'];
export type FileColumns = Shapes['FileColumns'];
export type FilePage = Shapes['FilePage'];
export type Histogram = Shapes['Histogram'];
export type JobStatus = Shapes['JobStatus'];
export type LiveMessage = Shapes['LiveMessage'];
export type Log = Shapes['Log'];
export type LogList = Shapes['LogList'];
export type Measure = Shapes['Measure'];
export type PanelData = Shapes['PanelData'];
export type PanelQuery = Shapes['PanelQuery'];
export type Period = Shapes['Period'];
export type Preview = Shapes['Preview'];
export type Run = Shapes['RunSummary'];
export type RunList = Shapes['RunList'];
export type RunProgress = Shapes['RunProgress'];
export type RunRecord = Omit<Shapes['RunSummary'], 'files_skipped'>;
export type ScaleRequest = Shapes['ScaleRequest-Input'];
export type Span = Shapes['Span'];
export type StartRequest = Shapes['StartRequest'];
export type TaskRecord = Shapes['TaskRecord'];
export type TierUsage = Shapes['TierUsage'];
export type Timeline = Shapes['Timeline'];
export type WarmPreview = Shapes['WarmPreview'];
export type WarmRequest = Shapes['WarmRequest'];
export type Watch = Shapes['Watch'];
