"""The order of runs, which puts both sides in the same state for each comparison."""

from functools import partial

from benchmarks.caches import Tiers
from benchmarks.figures import Figures, Settings
from benchmarks.footprint import allocated_bytes, distinct_bytes
from benchmarks.machine import describe_machine
from benchmarks.site import open_site


def measure(settings: Settings, *, every_cache: bool) -> Figures:
    machine = describe_machine()
    with open_site(settings) as site, site.stock() as stock:
        runs, large, small = site.runs, site.large, site.small
        small_urls = site.serve("small", small)
        copies = [site.serve(f"copy-{index}", large) for index in range(settings.repeat)]
        on_disk = [str(path) for path in large]
        tiers = Tiers(runs, site.relay, site.scratch, settings.repeat, small_urls, copies[0])

        runs.run("stock_first", stock, "small", small_urls)
        with site.hepdeck(settings.workers) as hepdeck:
            runs.run("hepdeck_first", hepdeck, "small", small_urls)
            # Also brings the files into the page cache, where hepdeck's cache will be when it is timed warm.
            runs.run("stock_untimed", stock, "large", on_disk)
            runs.run("hepdeck_untimed", hepdeck, "small", small_urls)

            # The sides take turns, so that a change in the machine's load falls on both.
            for urls in copies:
                runs.run("stock_origin", stock, "large", urls)
                runs.run("hepdeck_cold", hepdeck, "large", urls)

            def warm_turns() -> None:
                runs.run("stock_disk", stock, "large", on_disk)
                runs.run("hepdeck_warm", hepdeck, "large", copies[0])

            caches = [tiers.stock_xcache(stock, warm_turns)]

        cache_bytes = allocated_bytes(site.scratch / "cache")
        with site.hepdeck(settings.workers + 1) as restarted:
            runs.run("hepdeck_restarted", restarted, "large", copies[0])
        caches += tiers.measure(partial(site.hepdeck, settings.workers)) if every_cache else []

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
