"""The order of runs, which puts both sides in the same state for each comparison."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.caches import Tiers
from benchmarks.client import Client
from benchmarks.figures import Figures, Settings
from benchmarks.footprint import allocated_bytes, distinct_bytes
from benchmarks.machine import describe_machine
from benchmarks.runs import Runs, say
from benchmarks.sides import hepdeck_cluster, stock_cluster
from hepdeck_model.home import cache_directory
from hepdeck_testbed.datasets.ttbar import ttbar_files
from hepdeck_testbed.origin import Origin
from hepdeck_testbed.relay import Relay

_SMALL_EVENTS = 2_000


def measure(settings: Settings, *, every_cache: bool) -> Figures:
    machine = describe_machine()
    say(f"Datasets are generated once, and kept in {cache_directory() / 'datasets'}")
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

        def hepdeck_client(workers: int, spec: str = str(cache)) -> Client:
            start = partial(hepdeck_cluster, workers, spec, scratch / "home")
            return Client("hepdeck", start, scratch / "hepdeck.log")

        small_urls = serve("small", small)
        copies = [serve(f"copy-{index}", large) for index in range(settings.repeat)]
        on_disk = [str(path) for path in large]

        start_stock = partial(stock_cluster, settings.workers, settings.partitions)
        stock = stack.enter_context(Client("stock", start_stock, scratch / "stock.log"))
        runs.run("stock_first", stock, "small", small_urls)
        with hepdeck_client(settings.workers) as hepdeck:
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
        tiers = Tiers(runs, relay, scratch, settings.repeat, small_urls, copies[0])
        caches = tiers.measure(stock, partial(hepdeck_client, settings.workers)) if every_cache else []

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
        caches=caches,
        dataset_bytes=dataset_bytes,
        cache_bytes=cache_bytes,
        cache_files=len(copies) * len(large) + len(small),
        cache_distinct_bytes=len(copies) * dataset_bytes + len(small) * distinct_bytes(small[0]),
    )
