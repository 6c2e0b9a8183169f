import 'uplot/dist/uPlot.min.css';

import './components.css';
import './sidebar.css';
import './monitor.css';
