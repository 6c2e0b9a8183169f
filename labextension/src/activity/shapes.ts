/** Short names for the wire shapes of the live panels. */

import type { components } from '../api/schema';

type Shapes = components['schemas'];

export type Chart = Shapes['Chart'];
export type ChartName = Shapes['ChartName'];
export type ChartQuery = Shapes['ChartQuery'];
export type Export = Shapes['Export'];
export type Look = Shapes['Look'];
export type Measure = Shapes['Measure'];
export type Period = Shapes['Period'];
export type Picture = Shapes['Picture'];
export type Query = Shapes['Query'];
export type Run = Shapes['RunSummary'];
export type RunList = Shapes['RunList'];
export type Span = Shapes['Span'];
export type Timeline = Shapes['Timeline'];
