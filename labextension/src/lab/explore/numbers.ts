/** Reads typed numbers, and formats the contents of bins and of the cut flow. */

const fiveDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 5 });
const fourDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });

/** Return null for anything but one finite decimal number. A comma is refused, since 1,500 has two readings. */
export function parseNumber(text: string): number | null {
  const plain = text.trim().replace(/[−–]/g, '-');
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  return Math.abs(value) <= 1e300 ? value + 0 : null;
}

/** A count keeps all its digits. */
export function formatContent(value: number | null | undefined): string {
  if (typeof value !== 'number') {
    return 'not finite';
  }
  return Math.abs(value) >= 1e4 ? Math.round(value).toLocaleString('en') : fiveDigits.format(value);
}

/** The error has at least two digits, and the yield as many decimals, as in the table that Python prints. */
export function formatYield(value: number, error: number): string {
  const decimals = error ? Math.min(20, Math.max(0, 1 - Math.floor(Math.log10(error)))) : 0;
  const options = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return `${value.toLocaleString('en', options)} ± ${error.toLocaleString('en', options)}`;
}

export function formatEfficiency(share: number | null): string {
  return share === null ? '' : `${fourDigits.format(100 * share)}%`;
}

/** Format a bin's edge or a tick, without the noise of its last binary digits. */
export function formatEdge(value: number, digits = 6): string {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size && (size >= 1e6 || size < 1e-3) ? rounded.toExponential().replace('e+', 'e') : String(rounded);
}
