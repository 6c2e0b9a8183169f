# mypy: allow-untyped-defs, allow-untyped-calls
import random
import subprocess
import sys

import pytest

from benchmarks.analysis import BRANCHES
from benchmarks.footprint import allocated_bytes, distinct_bytes
from hepdeck_testbed.datasets.ttbar import ttbar_files

READ_ONCE = """
import sys, ROOT
with ROOT.TFile.Open(sys.argv[1]) as file:
    tree = file["Events"]
    tree.SetCacheSize(0)
    for name in sys.argv[2:]:
        tree.GetBranch(name).LoadBaskets()
"""


@pytest.mark.slow
def test_distinct_bytes_are_what_root_fetches_for_those_branches(origin, relay):
    (path,) = ttbar_files(1, 21_000)
    (origin.directory / "footprint.root").symlink_to(path)
    before = relay.bytes_from_origin
    subprocess.run([sys.executable, "-c", READ_ONCE, relay.url("footprint.root"), *BRANCHES], check=True)
    assert relay.bytes_from_origin - before == pytest.approx(distinct_bytes(path), rel=0.002)


def test_holes_take_no_space(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.seek(100_000_000)
        file.write(random.Random(0).randbytes(1_000_000))
    assert 1_000_000 <= allocated_bytes(tmp_path) < 2_000_000
