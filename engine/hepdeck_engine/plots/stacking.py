"""The arithmetic of a normalised plot."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hepdeck_model.stacks import Contents, Layer, Normalisation, Stack

type Array = NDArray[np.float64]

_FB_PER_PB = 1000


def factor(cross_section_pb: float, luminosity_inverse_fb: float, sum_of_weights: float) -> float:
    return cross_section_pb * _FB_PER_PB * luminosity_inverse_fb / sum_of_weights


def stack(
    edges: list[float],
    luminosity: float,
    simulation: Sequence[tuple[Normalisation, Contents]],
    data: Sequence[Contents],
    remarks: list[str],
) -> Stack:
    """Scale each sample's contents, and add those of one name."""
    variations = list(dict.fromkeys(name for _, contents in simulation for name in contents.variations))
    by_name: dict[str, list[tuple[float, Contents]]] = defaultdict(list)
    for normalisation, contents in simulation:
        by_name[normalisation.name].append((normalisation.factor, contents))
    layers = [Layer(name=name, **dict(_sum(terms, variations))) for name, terms in by_name.items()]
    total = _sum([(1, layer) for layer in layers], variations)
    down, up = _band(total)
    return Stack(
        edges=edges,
        luminosity=luminosity,
        layers=layers,
        total=total,
        down=down.tolist(),
        up=up.tolist(),
        data=_sum([(1, each) for each in data], []) if data else None,
        normalisations=[normalisation for normalisation, _ in simulation],
        remarks=remarks,
    )


def _sum(terms: Sequence[tuple[float, Contents]], variations: list[str]) -> Contents:
    """A sample that lacks a variation enters it with its nominal values."""
    factors = np.array([factor for factor, _ in terms], dtype=float)
    parts = [contents for _, contents in terms]
    return Contents(
        values=(factors @ [each.values for each in parts]).tolist(),
        variances=(factors**2 @ [each.variances for each in parts]).tolist(),
        variations={
            name: (factors @ [each.variations.get(name, each.values) for each in parts]).tolist() for name in variations
        },
    )


def _band(total: Contents) -> tuple[Array, Array]:
    """Add in quadrature the statistical error, and each Vary's largest shift to either side."""
    shifts: dict[str, list[Array]] = defaultdict(list)
    for name, values in total.variations.items():
        shifts[name.partition(":")[0]].append(np.subtract(values, total.values))
    down, up = np.array(total.variances), np.array(total.variances)
    for own in shifts.values():
        down += np.min(own, axis=0, initial=0) ** 2
        up += np.max(own, axis=0, initial=0) ** 2
    return np.sqrt(down), np.sqrt(up)
