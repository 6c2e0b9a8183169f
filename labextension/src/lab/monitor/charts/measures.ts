import { formatBytes, formatCores, formatRate } from '../../../shared/format';
import type { Measure } from '../../api/shapes';

interface MeasureStyle {
  readonly label: string;
  /** A CSS variable. */
  readonly color: string;
  readonly format: (value: number) => string;
  /** The smallest top of the y scale, which keeps an idle cluster's noise from being magnified. */
  readonly floor: number;
}

const RATE = { format: formatRate, floor: 1e6 };

export const MEASURES: Record<Measure, MeasureStyle> = {
  cpu: { label: 'Cores', color: '--hepdeck-cpu-color', format: formatCores, floor: 1 },
  memory: { label: 'Memory', color: '--hepdeck-memory-color', format: formatBytes, floor: 1e8 },
  network: { label: 'All traffic', color: '--hepdeck-network-color', ...RATE },
  disk: { label: 'Disk cache', color: '--hepdeck-cache-color', ...RATE },
  bucket: { label: 'Object cache', color: '--hepdeck-bucket-color', ...RATE },
  xcache: { label: 'XCache', color: '--hepdeck-xcache-color', ...RATE },
  origin: { label: 'Origin', color: '--hepdeck-origin-color', ...RATE },
};
