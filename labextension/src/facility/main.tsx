import '@jupyterlab/ui-components/style/base.css';
import 'uplot/dist/uPlot.min.css';

import '../../style/components.css';
import '../../style/data-views.css';
import '../../style/grid.css';
import '../../style/facility-theme.css';
import '../../style/facility.css';

import * as React from 'react';
import { createRoot } from 'react-dom/client';

import { App } from './app';

const node = document.getElementById('facility');
if (node) {
  createRoot(node).render(<App />);
}
