import 'uplot/dist/uPlot.min.css';

import './components.css';
import './data-views.css';
import './grid.css';
import './registered.css';
import './sidebar.css';
import './dialogs.css';
import './launcher.css';
import './monitor.css';
