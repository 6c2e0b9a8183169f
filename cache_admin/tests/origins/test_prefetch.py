"""Tests the checks on ROOT's block files. `visit` uses a staging directory as ROOT does."""

import os
import random
from pathlib import Path

import pytest

from hepdeck_cache import spec
from hepdeck_cache.prefetch import blocks
from hepdeck_cache.prefetch.tier import Prefetch
from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.prefetch import PrefetchSettings

URL = "root://host//a.root"
CONTENT = random.Random(0).randbytes(200_000)
LAYOUT = [(100, 50), (1000, 20)]


@pytest.fixture
def tier(tmp_path):
    (made,) = spec.resolve(f"prefetch:{tmp_path}/a ?b#/").tiers
    made.prepare()
    return made


def visit(staging, layout, written=None):
    """Read a block, or save it if it is missing. Return whether it was a hit."""
    assert staging.admit(layout)
    block = Path(staging.directory, blocks.root_name(layout))
    wanted = b"".join(CONTENT[start : start + size] for start, size in layout)
    if block.exists():
        assert block.read_bytes()[: len(wanted)] == wanted
        return True
    block.write_bytes(wanted[:written])
    return False


def hit(tier, layout=LAYOUT, url=URL, state="first", written=None):
    with tier.lending(url, len(CONTENT), state) as staging:
        return visit(staging, layout, written)


def test_blocks_that_root_would_confuse_are_kept_apart(tier):
    longer, run_together = [(100, 60), (1000, 10)], [(1001000, 0)]
    assert blocks.root_name(longer) == blocks.root_name(run_together) == blocks.root_name(LAYOUT)
    assert [hit(tier), hit(tier, longer), hit(tier, run_together), hit(tier, url="root://other//a.root")] == [False] * 4
    assert [hit(tier), hit(tier, longer, URL + "?authz=hush")] == [True, True]
    assert not hit(tier, state="replaced")
    with tier.lending(URL, len(CONTENT), "replaced") as staging:
        assert visit(staging, LAYOUT)
        assert not staging.admit(longer)


def test_nothing_is_kept_of_a_failed_loop_or_a_torn_write(tier):
    def fail():
        with tier.lending(URL, len(CONTENT), "first") as staging:
            visit(staging, LAYOUT)
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail()
    assert [hit(tier, written=69), hit(tier), hit(tier)] == [False, False, True]


def test_two_loops_may_fill_one_block_while_it_is_evicted(tier):
    with tier.lending(URL, 1, "first") as one, tier.lending(URL, 1, "first") as other:
        assert [visit(one, LAYOUT), visit(other, LAYOUT)] == [False, False]
    with tier.lending(URL, 1, "first") as staging:
        assert [visit(staging, LAYOUT), visit(staging, [(0, 5)])] == [True, False]
        tier.evict(tier.file(URL))
    assert list(tier.files()) == []


@pytest.mark.parametrize("position", [0, 69, 75, -35, -1])
def test_a_damaged_block_is_reported_and_read_again(tier, tmp_path, position):
    hit(tier)
    assert tier.verify(tier.file(URL)).bytes_damaged == 0
    (block,) = tmp_path.rglob(blocks.stored_name(LAYOUT))
    content = bytearray(block.read_bytes())
    content[position] ^= 1
    block.write_bytes(content)
    assert tier.verify(tier.file(URL)).bytes_damaged >= 70
    assert [hit(tier), hit(tier)] == [False, True]


def test_it_lists_what_it_holds(tier, tmp_path):
    for layout in (LAYOUT, LAYOUT, [(120, 100)]):
        hit(tier, layout, URL + "?authz=hush")
    (file,) = tier.files()
    assert (file.url, file.size, file.bytes_cached, file.hits) == ("root://host:1094//a.root", 200_000, 140, 1)
    assert tier.ranges(tier.file(file.url)) == [(100, 220), (1000, 1020)]
    assert not any(b"hush" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_least_recently_used_files_make_room(tmp_path):
    tier = Prefetch(PrefetchSettings(directory=str(tmp_path), limit="600kB"))
    for age, name in enumerate("abc"):
        hit(tier, [(0, 200_000)], f"root://host//{name}")
        os.utime(tmp_path / "hepdeck-prefetch-1/files" / tier.file(f"root://host//{name}").key / "label", (age, age))
    assert [file.url[-1] for file in tier.files()] == ["c", "b"]
    assert 400_000 < tier.usage().bytes_used <= 600_000


def test_it_is_private_and_one_that_is_not_is_refused_and_passed_by(tier, tmp_path):
    (top,) = tmp_path.glob("*/hepdeck-*")
    assert top.stat().st_mode & 0o777 == 0o700
    top.chmod(0o777)
    with pytest.raises(CacheError, match="mode 700"):
        tier.prepare()
    with tier.lending(URL, 1, "first") as staging:
        assert staging is None


@pytest.mark.parametrize("text", ["prefetch:", "prefetch:s3://me:hush@bucket"])
def test_it_needs_a_directory(text):
    with pytest.raises(CacheError, match=r"^Give a directory after prefetch:, as in \S+$"):
        spec.resolve(text)
