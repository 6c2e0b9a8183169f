# mypy: allow-untyped-defs, allow-untyped-calls, disable-error-code="arg-type"
from types import SimpleNamespace

import pytest

from benchmarks.figures import Figures, Series, Settings
from benchmarks.runs import Runs
from hepdeck_model.errors import RunError


def client_giving(results, relay):
    def call(function, urls, analysis):
        relay.bytes_from_origin += 100 * len(urls)
        return SimpleNamespace(seconds=1.5, results=results)

    return SimpleNamespace(call=call)


def test_each_run_is_charged_its_own_bytes_and_one_differing_variation_fails():
    relay = SimpleNamespace(bytes_from_origin=7)
    runs = Runs(relay)
    right = {"ht nominal": [1, 2], "ht scale:up": [1, 3]}
    runs.run("stock", client_giving(right, relay), "large", ["a"])
    runs.run("stock", client_giving(right, relay), "large", ["a", "b"])
    assert runs.series("stock") == Series(seconds=[1.5, 1.5], origin_bytes=[100, 200])

    with pytest.raises(RunError, match=r"in: ht scale:up$"):
        runs.run("hepdeck", client_giving(right | {"ht scale:up": [1, 4]}, relay), "large", ["a"])


def test_ratios_are_of_medians_and_the_space_limit_grows_with_the_files():
    def series(*seconds):
        return Series(seconds=seconds, origin_bytes=[0] * len(seconds))

    figures = Figures(
        settings=Settings(files=5, events=1, repeat=3, partitions=2),
        machine={},
        start_seconds={},
        stock_first=series(99),
        hepdeck_first=series(99),
        hepdeck_restarted=series(99),
        stock_origin=series(10, 90, 9),
        hepdeck_cold=series(1, 12, 13),
        stock_disk=series(4, 4, 4),
        hepdeck_warm=series(0.5, 1, 50),
        dataset_bytes=0,
        cache_bytes=1_090_000,
        cache_files=5,
        cache_distinct_bytes=1_000_000,
    )
    assert [(each.value, each.limit, each.met) for each in figures.ratios] == [
        (1.2, 0.85, False),
        (0.25, 0.35, True),
        (1.09, pytest.approx(1.1), True),
    ]
