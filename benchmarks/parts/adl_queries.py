"""`./run bench --only adl_queries`: the ADL benchmark, beside ROOT's threads and beside coffea."""

import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.adl import QUERIES, query
from benchmarks.adl_coffea import timed_query
from benchmarks.client import Client
from benchmarks.figures import Settings, verdict
from benchmarks.sides import set_reuse
from benchmarks.site import Site, open_site
from hepdeck_model.errors import RunError
from hepdeck_testbed.datasets.samples import sample_files

# coffea computes in single precision, which moves a few entries across a cut or a bin's edge.
_MOST_MOVED = 1e-3


def measure_adl_queries(settings: Settings) -> Iterator[str]:
    paths = sample_files(settings.files, settings.events)
    on_disk = list(map(str, paths))
    with open_site(settings) as site:
        urls = site.serve("adl", paths)
        with site.local(settings.workers) as threads, site.hepdeck(settings.workers) as hepdeck:
            rows = [_measured(site, threads, hepdeck, on_disk, urls, number) for number in QUERIES]
        with site.stock() as coffea:
            coffea.call(timed_query, on_disk[: settings.workers], 1)
            in_coffea = [_in_coffea(site, coffea, on_disk, number) for number in QUERIES]
    local, warm, rebinned = zip(*rows, strict=True)
    yield f"The ADL queries on {settings.files} files that all differ, in seconds:"
    lines = {
        "ROOT's threads at -O2, local files": local,
        "coffea, local files, once": in_coffea,
        "hepdeck, warm journal, reuse off": warm,
        "hepdeck, a new binning": rebinned,
    }
    for name, seconds in lines.items():
        yield f"  {name:36}{' '.join(f'{each:6.2f}' for each in seconds)}   sum {sum(seconds):.2f}"
    yield verdict("warm, times faster than ROOT's threads", sum(local) / sum(warm), least=1.8)
    yield verdict("the same for the query that gains the least", min(np.divide(local, warm)), least=1)
    yield verdict("a new binning, times faster than ROOT's threads", sum(local) / sum(rebinned), least=6)


def _measured(
    site: Site, threads: Client, hepdeck: Client, on_disk: list[str], urls: list[str], number: int
) -> tuple[float, ...]:
    runs, name, analysis = site.runs, f"query {number}", partial(query, number=number)
    runs.run("untimed", threads, name, on_disk, analysis)
    hepdeck.call(set_reuse, "on")
    runs.run("untimed", hepdeck, name, urls, analysis)
    rebinned = []
    for bins in range(50, 50 + site.settings.repeat):
        edited = partial(analysis, bins=bins)
        runs.run(f"{name}_threads", threads, f"{name}, {bins} bins", on_disk, edited)
        hepdeck.call(set_reuse, "on")
        rebinned.append(runs.run(f"{name}_rebinned", hepdeck, f"{name}, {bins} bins", urls, edited).seconds)
        hepdeck.call(set_reuse, "off")
        runs.run(f"{name}_warm", hepdeck, f"{name}, {bins} bins", urls, edited)
    return runs.seconds(f"{name}_threads"), runs.seconds(f"{name}_warm"), statistics.median(rebinned)


def _in_coffea(site: Site, coffea: Client, on_disk: list[str], number: int) -> float:
    seconds, results = coffea.call(timed_query, on_disk, number)
    expected = site.runs.expected(f"query {number}")["h"]
    if np.abs(np.subtract(results["h"], expected)).sum() > _MOST_MOVED * sum(expected):
        raise RunError(f"coffea gives another histogram for query {number}.")
    return seconds
