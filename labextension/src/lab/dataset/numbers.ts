/** Formats a plot's statistics. */

const MOST_DIGITS = 17;

function withDigits(value: number, digits: number): string {
  const isExtreme = value !== 0 && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-5);
  return value.toLocaleString('en', {
    maximumSignificantDigits: digits,
    notation: isExtreme ? 'scientific' : 'standard',
  });
}

/** Format a count, a sum of weights or a spread. No digit before the point is rounded away. */
export function formatAmount(value: number, digits = 5): string {
  const whole = Math.abs(value) < 1e15 ? Math.abs(value).toFixed(0).length : 0;
  return withDigits(value, Math.max(digits, whole));
}

/** Format a mean with the digits that resolve a thousandth of its range, and that keep it inside that range. */
export function formatMean(mean: number, low: number, high: number): string {
  const isInside = (value: number) => value >= low && value < high;
  let digits = 5;
  for (; digits < MOST_DIGITS; digits++) {
    const rounded = Number(mean.toPrecision(digits));
    if (Math.abs(rounded - mean) <= (high - low) / 2000 && isInside(rounded) === isInside(mean)) {
      break;
    }
  }
  return formatAmount(mean, digits);
}
