import 'uplot/dist/uPlot.min.css';

import './shared/components.css';
import './shared/forms.css';
import './shared/grid.css';
import './lab/components.css';
import './lab/dataset.css';
import './lab/inspector.css';
import './lab/sidebar.css';
import './lab/dialogs.css';
import './lab/launcher.css';
import './lab/outputs.css';
import './lab/explore.css';
import './lab/runs.css';
import './lab/monitor.css';
import './lab/history.css';
