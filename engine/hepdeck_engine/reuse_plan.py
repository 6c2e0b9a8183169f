"""The reuse keys and cuts of a graph. The kernel plans them, and a runner looks them up in the reuse store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReuseKey:
    """Names something that is computed from a chunk, whichever chunk that is."""

    digest: str
    per_sample: bool = False
    """Whether the keyed value also depends on the chunk's URL and sample."""


@dataclass(frozen=True)
class ReusePlan:
    """What a graph may reuse.

    Numbers are the ids of steps. A cut is a filter that a skim can be made at, or the head.
    """

    results: Mapping[int, ReuseKey]
    inputs: frozenset[str]
    """The names that were taken for columns of the dataset. In a file that lacks one, that name could mean anything."""
    cut_keys: Mapping[int, ReuseKey]
    cuts_above: Mapping[int, tuple[int, ...]]
    """For each wanted action, the cuts on whose skims it gives the same result."""
    cuts_to_write: tuple[int, ...]
    """The cuts at which a runner may write a skim, outermost first."""
    names: Mapping[int, frozenset[str]]
    """All the names that each step mentions. The columns that it reads are among them."""


def common_cuts(chains: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """Return the cuts that every chain has, outermost first."""
    return tuple(cut for cut in chains[0] if all(cut in chain for chain in chains)) if chains else ()
