/** Formats sizes, counts and times for display. Sizes are in decimal units, as in hepdeck's Python. */

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];

const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const day = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

export function formatBytes(bytes: number): string {
  let value = Math.round(bytes);
  let unit = 0;
  // 999.5 and more would be rounded to "1,000".
  while (value >= 999.5 && unit < UNITS.length - 1) {
    value /= 1000;
    unit++;
  }
  return `${threeDigits.format(value)} ${UNITS[unit] ?? ''}`;
}

export function formatRate(bytesPerSecond: number): string {
  return `${formatBytes(bytesPerSecond)}/s`;
}

export function formatCores(cores: number): string {
  return threeDigits.format(Math.round(100 * cores) / 100);
}

export function formatCount(count: number): string {
  return whole.format(count);
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 99.95) {
    return `${seconds.toFixed(1)} s`;
  }
  const rounded = Math.round(seconds);
  const minutes = Math.floor(rounded / 60);
  return minutes < 60 ? `${minutes} min ${rounded % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Format the time to a deadline. Seconds show only in the last ten minutes, so that a distant one does not flicker. */
export function formatTimeLeft(seconds: number): string {
  const left = Math.max(0, Math.floor(seconds));
  const minutes = Math.floor(left / 60);
  if (minutes < 10) {
    return minutes ? `${minutes} min ${left % 60} s` : `${left} s`;
  }
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Format a share as a percentage. Only exactly none and exactly all give 0% and 100%. */
export function formatShare(share: number): string {
  if (share <= 0 || share >= 1) {
    return share <= 0 ? '0%' : '100%';
  }
  return `${Math.min(Math.max(100 * share, 0.1), 99.9).toFixed(1)}%`;
}

/** Format the time of day, with the date unless it is today. */
export function formatTimestamp(epochSeconds: number): string {
  const date = new Date(epochSeconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock.format(date) : `${day.format(date)}, ${clock.format(date)}`;
}

/** Like formatSeconds, but in milliseconds below a second, for tasks and their phases. */
export function formatShortSeconds(seconds: number): string {
  return seconds < 0.9995 ? `${Math.round(1000 * seconds)} ms` : formatSeconds(seconds);
}

/** Compare a duration with an earlier one, as in "2.0× faster". */
export function formatSpeedUp(before: number, after: number): string {
  const factor = Math.max(before, after) / Math.min(before, after);
  return factor >= 1.05 && factor < Infinity
    ? `${factor.toFixed(1)}× ${after < before ? 'faster' : 'slower'}`
    : 'about the same';
}

/** Format the time of day, in the browser's time zone. */
export function formatClock(epochSeconds: number): string {
  return clock.format(epochSeconds * 1000);
}

export function formatDay(epochSeconds: number): string {
  return day.format(epochSeconds * 1000);
}
