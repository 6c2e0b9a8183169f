import '@jupyterlab/ui-components/style/base.css';
import 'uplot/dist/uPlot.min.css';

import '../../style/shared/components.css';
import '../../style/shared/forms.css';
import '../../style/shared/grid.css';
import '../../style/facility/theme.css';
import '../../style/facility/pages.css';

import * as React from 'react';
import { createRoot } from 'react-dom/client';

import { App } from './app';

const node = document.getElementById('facility');
if (node) {
  createRoot(node).render(<App />);
}
