"""The order of runs, which puts both sides in the same state for each comparison."""

import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.analysis import Results
from benchmarks.client import Client
from benchmarks.figures import Figures, Series, Settings
from benchmarks.footprint import allocated_bytes, distinct_bytes
from benchmarks.machine import describe_machine
from benchmarks.sides import hepdeck_cluster, stock_cluster
from hepdeck_model.errors import RunError
from hepdeck_model.home import cache_directory
from hepdeck_testbed.datasets.ttbar import ttbar_files
from hepdeck_testbed.origin import Origin
from hepdeck_testbed.relay import Relay

_SMALL_EVENTS = 2_000


class Runs:
    """Times runs, counts their bytes at the relay, and checks that all runs over the same events agree."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._measured: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self._expected: dict[str, Results] = {}

    def run(self, series: str, client: Client, dataset: str, urls: list[str]) -> None:
        before = self._relay.bytes_from_origin
        seconds, results = client.analyse(urls)
        self._measured[series].append((seconds, self._relay.bytes_from_origin - before))
        _say(f"{series.replace('_', ', ')}: {seconds:.1f} s")
        expected = self._expected.setdefault(dataset, results)
        if differing := [name for name in expected if results[name] != expected[name]]:
            raise RunError(f"The run {series} differs from the first over the same events in: {', '.join(differing)}")

    def series(self, name: str) -> Series:
        measured = self._measured[name]
        return Series(seconds=[each[0] for each in measured], origin_bytes=[each[1] for each in measured])


def measure(settings: Settings) -> Figures:
    machine = describe_machine()
    _say(f"Datasets are generated once, and kept in {cache_directory() / 'datasets'}")
    large = ttbar_files(settings.files, settings.events)
    # Enough files that every worker gets one.
    small = ttbar_files(2 * settings.workers, _SMALL_EVENTS, seed=1)

    with ExitStack() as stack:
        # Beside the datasets, so that the cache and stock's local files are on the same disk.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=cache_directory())))
        origin = stack.enter_context(Origin(scratch / "origin", writable=False))
        relay = stack.enter_context(Relay(origin, settings.round_trip, settings.rate))
        runs = Runs(relay)
        cache = scratch / "cache"

        def serve(name: str, paths: list[Path]) -> list[str]:
            """The same files under new URLs, of which no cache has anything."""
            (origin.directory / name).symlink_to(paths[0].parent)
            return [relay.url(f"{name}/{path.name}") for path in paths]

        def hepdeck_client(workers: int) -> Client:
            start = partial(hepdeck_cluster, workers, cache, scratch / "home")
            return Client("hepdeck", start, scratch / "hepdeck.log")

        small_urls = serve("small", small)
        copies = [serve(f"copy-{index}", large) for index in range(settings.repeat)]
        on_disk = [str(path) for path in large]

        start_stock = partial(stock_cluster, settings.workers, settings.partitions)
        with ExitStack() as clusters:
            stock = clusters.enter_context(Client("stock", start_stock, scratch / "stock.log"))
            runs.run("stock_first", stock, "small", small_urls)
            hepdeck = clusters.enter_context(hepdeck_client(settings.workers))
            runs.run("hepdeck_first", hepdeck, "small", small_urls)
            # Also brings the files into the page cache, where hepdeck's cache will be when it is timed warm.
            runs.run("stock_untimed", stock, "large", on_disk)
            runs.run("hepdeck_untimed", hepdeck, "small", small_urls)

            # The sides take turns, so that a change in the machine's load falls on both.
            for urls in copies:
                runs.run("stock_origin", stock, "large", urls)
                runs.run("hepdeck_cold", hepdeck, "large", urls)
            for urls in copies:
                runs.run("stock_disk", stock, "large", on_disk)
                runs.run("hepdeck_warm", hepdeck, "large", urls)

        cache_bytes = allocated_bytes(cache)
        with hepdeck_client(settings.workers + 1) as restarted:
            runs.run("hepdeck_restarted", restarted, "large", copies[0])

    dataset_bytes = len(large) * distinct_bytes(large[0])
    return Figures(
        settings=settings,
        machine=machine,
        start_seconds={"stock": stock.start_seconds, "hepdeck": hepdeck.start_seconds},
        stock_first=runs.series("stock_first"),
        hepdeck_first=runs.series("hepdeck_first"),
        stock_origin=runs.series("stock_origin"),
        hepdeck_cold=runs.series("hepdeck_cold"),
        stock_disk=runs.series("stock_disk"),
        hepdeck_warm=runs.series("hepdeck_warm"),
        hepdeck_restarted=runs.series("hepdeck_restarted"),
        dataset_bytes=dataset_bytes,
        cache_bytes=cache_bytes,
        cache_files=len(copies) * len(large) + len(small),
        cache_distinct_bytes=len(copies) * dataset_bytes + len(small) * distinct_bytes(small[0]),
    )


def _say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
