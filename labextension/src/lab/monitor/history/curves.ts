/** Lays two histograms out on one axis. Their bins may differ, so the axis has the edges of both. */

export interface Curve {
  readonly edges: readonly number[];
  readonly contents: readonly (number | null)[];
}

type Values = (number | null)[];

export interface AlignedCurves {
  readonly edges: number[];
  /** Each curve's content from each edge to the next. It is null outside the curve. */
  readonly values: Values[];
  /** The later over the earlier, if there are two with equal bins. */
  readonly ratio: Values | null;
}

export function aligned(curves: readonly (Curve | null)[]): AlignedCurves {
  const edges = [...new Set(curves.flatMap((curve) => curve?.edges ?? []))].sort((a, b) => a - b);
  const values = curves.map((curve) => {
    let bin = -1;
    return edges.map((edge) => {
      while ((curve?.edges[bin + 1] ?? Infinity) <= edge) {
        bin++;
      }
      return curve?.contents[bin] ?? null;
    });
  });
  const [earlier = [], later] = values;
  const hasEqualBins = curves.every((curve) => curve?.edges.length === edges.length);
  const ratio = later?.map((value, at) => (value !== null && earlier[at] ? value / earlier[at] : null));
  return { edges, values, ratio: hasEqualBins ? (ratio ?? null) : null };
}
