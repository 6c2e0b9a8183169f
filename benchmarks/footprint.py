"""How many bytes the analysis needs, and how many a cache takes. Neither asks hepdeck."""

from pathlib import Path

import uproot

from benchmarks.analysis import BRANCHES


def distinct_bytes(path: Path) -> int:
    """From the file's own layout: its header, directory, tree and streamers, and the baskets of the branches read."""
    with uproot.open(path) as directory:
        tree = directory["Events"]
        baskets = sum(int(tree[name].member("fBasketBytes").sum()) for name in BRANCHES)
        header = directory.file.fBEGIN + directory.file.fNbytesName
        metadata = directory.fNbytesKeys + directory.key("Events").fNbytes + directory.file.fNbytesInfo
        return int(header + metadata + baskets)


def allocated_bytes(directory: Path) -> int:
    """What `du` counts: the blocks of `directory` and of all below it."""
    return sum(path.lstat().st_blocks * 512 for path in [directory, *directory.rglob("*")])
