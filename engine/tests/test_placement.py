"""A simulated site of 200 nodes with 8, 16 or 32 cores, and 100,000 chunks."""

from collections import Counter

import pytest

from hepdeck_engine.kernel.scheduling.placement import homes

KEYS = [f"root://origin//store/{index}.root 0" for index in range(100_000)]
CORES = {f"node-{node}:/scratch": 8 << node % 3 for node in range(200)}


@pytest.fixture(scope="module")
def placed():
    return homes(KEYS, CORES)


def share(cache, cores):
    return len(KEYS) * cores[cache] / sum(cores.values())


def test_load_follows_the_cores(placed):
    load = Counter(placed)
    assert all(load[cache] == pytest.approx(share(cache, CORES), rel=0.2) for cache in CORES)


def test_a_new_node_takes_its_share_and_nothing_else_moves(placed):
    cores = CORES | {"new": 16}
    moved_to = Counter(new for old, new in zip(placed, homes(KEYS, cores), strict=True) if old != new)
    assert list(moved_to) == ["new"]
    assert moved_to["new"] <= 1.5 * share("new", cores)


def test_only_the_chunks_of_a_lost_node_move(placed):
    lost = "node-7:/scratch"
    cores = {cache: count for cache, count in CORES.items() if cache != lost}
    moved_from = Counter(old for old, new in zip(placed, homes(KEYS, cores), strict=True) if old != new)
    assert list(moved_from) == [lost]
    assert moved_from[lost] <= 1.5 * share(lost, CORES)
