"""A normalised plot without ROOT: stacked simulation, data, and how each sample was scaled."""

from typing import Literal

from hepdeck_model.records import SkippedFile
from hepdeck_model.shape import Shape

GENERATOR_WEIGHT = "genWeight"
"""NanoAOD's column, whose sum before any skim is in the tree Runs."""

type WeightSource = Literal["auto", "events", "runs"]


class Normalisation(Shape):
    """How one simulated sample was scaled."""

    name: str
    cross_section: float
    """In pb."""
    sum_of_weights: float
    """The sum of generator weights over the files that were read."""
    source: Literal["events", "runs", "given"]
    factor: float
    """The cross-section times the luminosity, over `sum_of_weights`."""
    entries: int
    """The entries of the files that were read, before any filter."""
    generated: int | None = None
    """The events that those files' trees Runs count. In a skim they are more than `entries`."""
    files_read: int
    skipped: list[SkippedFile]


class Contents(Shape):
    """Each list has the underflow, then the bins, then the overflow."""

    values: list[float]
    variances: list[float]
    variations: dict[str, list[float]]
    """The values under each variation, by a name such as "Jet_pt:up"."""


class Layer(Contents):
    """The scaled samples of one name."""

    name: str


class Stack(Shape):
    edges: list[float]
    luminosity: float
    """In inverse fb."""
    layers: list[Layer]
    """From the bottom up. Each has every variation of `total`, if only with its nominal values."""
    total: Contents
    down: list[float]
    up: list[float]
    """This and `down` are the distances of the band's edges from the total's values."""
    data: Contents | None
    normalisations: list[Normalisation]
    remarks: list[str]
