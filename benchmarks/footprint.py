"""How many bytes the analysis needs, and how many a cache takes. Neither asks hepdeck."""

from pathlib import Path
from typing import Any

import uproot

from benchmarks.analysis import BRANCHES


def distinct_bytes(path: Path) -> int:
    """Count the file's header, directory, tree and streamers, and the baskets of the branches read."""
    with uproot.open(path) as directory:
        tree = directory["Events"]
        baskets = sum(int(size) for name in BRANCHES for size in _basket_sizes(tree[name]))
        header = directory.file.fBEGIN + directory.file.fNbytesName
        metadata = directory.fNbytesKeys + directory.key("Events").fNbytes + directory.file.fNbytesInfo
        return int(header + metadata + baskets)


def _basket_sizes(branch: Any) -> Any:
    """Return the baskets' sizes, with their keys. The array has spare places after the last basket."""
    return branch.member("fBasketBytes")[: branch.num_baskets]


def allocated_bytes(directory: Path) -> int:
    """What `du` counts: the blocks of `directory` and of all below it."""
    return sum(path.lstat().st_blocks * 512 for path in [directory, *directory.rglob("*")])
