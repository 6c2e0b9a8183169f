"""A graph as the generated loop evaluates it. Each variation has its own columns and selections, where they differ."""

from collections.abc import Mapping
from dataclasses import dataclass

from hepdeck_engine.loop.column_types import ColumnType
from hepdeck_engine.reuse_key import ReuseKey

ALL_ENTRIES = 0
"""The number of the selection that has no filter."""

PROVIDED = ("rdfentry_", "rdfslot_")


@dataclass(frozen=True)
class Column:
    """A function of the entry. It does not depend on the filters above it, which only decide where it is asked for."""

    name: str
    type: ColumnType
    key: ReuseKey
    computation: int | None = None
    """None for a column of the dataset, or one of PROVIDED."""


@dataclass(frozen=True)
class Computation:
    """An expression, with the columns that it reads and writes."""

    function: str
    """The name of its loop in `LoopPlan.sources`."""
    literals: bytes
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@dataclass(frozen=True)
class Selection:
    parent: int
    passes: int
    """The column that holds the filter's value."""


@dataclass(frozen=True)
class Axis:
    bins: int
    low: float
    up: float
    edges: tuple[float, ...] = ()


@dataclass(frozen=True)
class Action:
    kind: str
    """One of `totals.KINDS`."""
    variations: tuple[str, ...]
    places: tuple[tuple[int, ...], ...]
    """For each variation, its selection and then its columns."""
    axes: tuple[Axis, ...] = ()


@dataclass(frozen=True)
class Report:
    filters: tuple[tuple[str, int], ...]
    """Each named filter, with its selection."""


@dataclass(frozen=True)
class LeftToRDataFrame:
    """An action that the generated loop cannot carry out."""

    why: str
    selections: tuple[int, ...] | None = None
    """The leading selections above it, outermost first. RDataFrame's loop gives the same result on the entries of any
    of them, and needs no file for that. None if it does need the file."""
    read: frozenset[int] = frozenset()
    """The dataset's columns that the action depends on."""
    mentioned: frozenset[int] = frozenset()
    """Those that any step above it names."""
    variations: int = 1
    """At most how many results it gives."""


@dataclass(frozen=True)
class LoopPlan:
    columns: tuple[Column, ...]
    computations: tuple[Computation, ...]
    selections: tuple[Selection, ...]
    """Parents come first."""
    actions: Mapping[int, Action | Report | LeftToRDataFrame]
    """By the ids of the wanted steps."""
    sources: Mapping[str, str]
    """The C++ of each expression's loop, by its name. Equal names mean equal code."""
    present: frozenset[str]
    absent: frozenset[str]
    """The names that were columns of the first file, and those that were not. Other files must agree."""
    asks_sample: bool = False
    asks_file_name: bool = False
    transient: frozenset[int] = frozenset()
    """The columns that are not stored if they are computed, since the next run is unlikely to have them."""
