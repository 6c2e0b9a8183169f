"""What all kinds of cache promise. Where one cannot do an operation, it must say so."""

import time

import pytest
import uproot

from hepdeck_model.errors import UnsupportedError

# `ntuple` is a parameter here, since the session's fixture would set every cache up twice.
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("ntuple", [False, True], ids=["TTree", "RNTuple"])]

ENTRIES = 60_000
# The bytes for logging in, opening, and the file's head, which the origin must show at every open.
BYTES_PER_OPEN = 4500  # the fingerprint, and the headers of HTTP
# Most of one column of both files. The rest comes with the blocks that describe an RNTuple, which the kernel reads too.
MOST_OF_A_COLUMN = ENTRIES * 5


def plain_sum(origin, names, column):
    total = 0
    for name in names:
        with uproot.open(origin.directory / name) as file:
            total += file["t"][column].array().to_numpy().sum()
    return pytest.approx(total, rel=1e-12)


def settle(setup):
    """An XCache writes behind its reads, and keeps times in whole seconds."""
    if "xcache" in setup.kinds:
        time.sleep(1.1)


def test_the_life_of_a_dataset(setup, origin, write_file, ntuple):
    names = [write_file(first, ENTRIES, ntuple=ntuple, cluster=20_000) for first in (0, ENTRIES)]
    urls, cache = list(map(setup.url, names)), setup.cache
    right = plain_sum(origin, names, "y")

    total, cold = setup.total(urls, "y")
    assert total == right
    if ntuple and setup.kinds == ["prefetch"]:
        total, again = setup.total(urls, "y")
        assert (total, again.bytes_from_cache) == (right, 0)
        return
    assert cold.bytes_from_origin > MOST_OF_A_COLUMN

    settle(setup)
    before = setup.origin_bytes and setup.origin_bytes()
    total, warm = setup.total(urls, "y")
    assert (total, warm.cache_faults, cold.cache_faults) == (right, 0, 0)
    assert warm.hit_rate > 0.95
    if setup.origin_bytes and setup.kinds != ["prefetch"]:
        assert setup.origin_bytes() - before < (8 if ntuple else 3) * BYTES_PER_OPEN

    for name, url in zip(names, urls, strict=True):
        files = list(cache.files(name))
        assert sorted(file.kind for file in files) == sorted(setup.kinds)
        for file in files:
            assert (file.url, file.size) == (url, (origin.directory / name).stat().st_size)
            assert ENTRIES * 4 < file.bytes_cached < file.size
    assert all(tier.bytes_used > 2 * ENTRIES * 4 for tier in cache.usage())

    mapped = {column.name: column for column in cache.columns(urls[1]).columns}
    assert mapped["y"].entries == [(0, ENTRIES)]
    assert mapped["z"].share < 0.5
    assert cache.coverage(urls, "y").share > 0.99
    verdicts = list(cache.verify(urls))
    assert len(verdicts) == 2 * len(setup.kinds)
    assert all(each.bytes_checked and not (each.bytes_damaged or each.problem) for each in verdicts)

    assert {file.url for file in cache.evict(urls, dry_run=True)} == set(urls)
    if setup.kinds not in (["xcache"], ["prefetch"]):
        cache.pin(urls[0])
        assert any(file.pinned for file in cache.files(names[0]))
        cache.evict(urls[0])
        assert any(file.bytes_cached for file in cache.files(names[0]))
        cache.unpin(urls[0])
    else:
        with pytest.raises(UnsupportedError, match="cannot pin"):
            cache.pin(urls[0])
    cache.evict(urls)
    assert [file for name in names for file in cache.files(name)] == []

    settle(setup)
    assert cache.warm(urls, ["z"]).bytes_from_origin > MOST_OF_A_COLUMN
    settle(setup)
    total, warmed = setup.total(urls, "z")
    assert total == plain_sum(origin, names, "z")
    assert warmed.hit_rate > 0.95


def test_a_file_replaced_at_the_origin_gives_the_new_answer(setup, origin, write_file, ntuple):
    name = write_file(0, ntuple=ntuple)
    assert setup.total([setup.url(name)], "x")[0] == 4950
    settle(setup)
    (origin.directory / write_file(100, ntuple=ntuple)).replace(origin.directory / name)
    for _ in range(2):
        assert setup.total([setup.url(name)], "x")[0] == 14950
