"""Writes a TTree `Events` laid out as NanoAOD is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot
from numpy.typing import NDArray

type Array = NDArray[Any]
type Cluster = dict[str, Any]
"""Consecutive events: an array for each flat branch, and a `collection` for each kind of object."""


def collection(counts: Array, fields: dict[str, Array]) -> Any:
    """`counts` objects in each event. Under the name Muon, it becomes the branches nMuon, Muon_pt and so on."""
    return ak.unflatten(ak.zip(fields), counts)


def by_falling_pt(owners: Array, fields: dict[str, Array], events: int) -> Any:
    """The `collection` of objects that belong to the events `owners`, hardest first in each."""
    order = np.lexsort((-fields["pt"], owners))
    return collection(np.bincount(owners, minlength=events), {name: each[order] for name, each in fields.items()})


def write_events(path: Path, title: str, events: int, cluster_size: int, simulate: Callable[[int], Cluster]) -> None:
    """Write `events` events, asking `simulate` for `cluster_size` at a time."""
    starts = range(0, events, cluster_size)
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        tree = None
        for start in starts:
            cluster = simulate(min(cluster_size, events - start))
            if tree is None:
                types = {
                    name: each.dtype if isinstance(each, np.ndarray) else each.type.content
                    for name, each in cluster.items()
                }
                # Room for every basket, so that the tree is written once. ROOT expects room for at least ten.
                tree = file.mktree("Events", types, title, initial_basket_capacity=len(starts) + 10)
                # uproot has no option for this. Without it ROOT guesses at clusters, and tasks share baskets.
                tree._cascading._metadata["fAutoFlush"] = cluster_size
            tree.extend(cluster)
