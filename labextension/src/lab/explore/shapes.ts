/** Short names for the wire shapes of live cuts. */

import type { components } from '../api/schema';

type Shapes = components['schemas'];

export type BinEvents = Shapes['BinEvents'];
export type Cut = Shapes['Cut'];
export type CutAnswer = Shapes['CutAnswer'];
export type CutFlowRow = Shapes['CutFlowRow'];
export type CutPlot = Shapes['CutPlot'];
export type CutQuestion = Shapes['CutQuestion'];
export type CutResults = Shapes['CutResults'];
export type CutView = Shapes['CutView'];
export type ExplorationProgress = Shapes['ExplorationProgress'];
export type ExplorationRequest = Shapes['ExplorationRequest'];
export type Threshold = Shapes['Threshold'];

export type Asked = NonNullable<CutQuestion['asked']>;
export type CutSettings = CutView['settings'];
