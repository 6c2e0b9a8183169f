"""Finds each file's entry offset in its dataset, and the files of the friends that hold the same entries."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from hepdeck_engine.dataset import File, Friend
from hepdeck_model.errors import RunError


@dataclass(frozen=True)
class Alignment:
    """ROOT pairs entries by their number in each chain, so all chains must begin at the same entry of the dataset."""

    offset: int = 0
    """The number of entries in the dataset before this file."""
    before: tuple[File, ...] = ()
    """The dataset's earlier files, back to the last entry at which every chain begins a file."""
    entries_before: int = 0
    friends: tuple[Friend, ...] = ()


class _Chain:
    def __init__(self, files: Sequence[File], entries: Mapping[File, int]) -> None:
        self._files = [file for file in files if entries[file]]
        self.edges = list(accumulate((entries[file] for file in self._files), initial=0))

    def between(self, start: int, stop: int) -> tuple[File, ...]:
        """Return the files that hold the entries from `start` to `stop`. One of the files must begin at `start`."""
        return tuple(self._files[bisect_left(self.edges, start) : bisect_left(self.edges, stop)])


def align(files: Sequence[File], friends: Sequence[Friend], entries: Mapping[File, int]) -> list[Alignment]:
    main, chains = _Chain(files, entries), [_Chain(friend.files, entries) for friend in friends]
    for friend, chain in zip(friends, chains, strict=True):
        if chain.edges[-1] < main.edges[-1]:
            raise RunError(
                f"The friend {friend.alias or friend.files[0].name!r} has {chain.edges[-1]} entries, "
                f"fewer than the dataset's {main.edges[-1]}."
            )
    shared_edges = sorted(set(main.edges).intersection(*(chain.edges for chain in chains)))
    alignments = []
    for file, offset in zip(files, accumulate((entries[file] for file in files), initial=0), strict=False):
        start = shared_edges[bisect_right(shared_edges, offset) - 1]
        beside = tuple(
            Friend(friend.alias, chain.between(start, offset + entries[file]) or friend.files[:1])
            for friend, chain in zip(friends, chains, strict=True)
        )
        alignments.append(Alignment(offset, main.between(start, offset), offset - start, beside))
    return alignments
