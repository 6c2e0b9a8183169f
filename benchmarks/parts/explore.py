"""`./run bench --only explore`: from a slider's release to the redrawn plots, in Chromium with a real cluster."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.analysis import ttbar
from benchmarks.browser import figures_from_browser
from benchmarks.figures import Settings, verdict
from benchmarks.site import open_site
from hepdeck_model.errors import RunError


def measure_explore(settings: Settings) -> Iterator[str]:
    with open_site(settings) as site:
        with site.stock() as stock:
            site.runs.run("stock_first", stock, "small", site.serve("small", site.small))
            for index in range(settings.repeat):
                site.runs.run("stock_origin", stock, "large", urls := site.serve(f"copy-{index}", site.large))
        # Stock's workers have ended, so that they take no time from the page.
        figures = figures_from_browser("explore", HEPDECK_URLS=json.dumps(urls), HEPDECK_WORKERS=str(settings.workers))
        with site.stock() as stock:
            edited = partial(ttbar, jet_pt=figures["jet_pt"])
            expected = site.runs.run("stock_check", stock, "edited", list(map(str, site.large)), edited).results
    for name, contents in figures["contents"].items():
        if not np.array_equal(contents, expected[f"{name} nominal"]):
            raise RunError(f"After the drags, the plot {name} differs from stock's.")

    origin = site.runs.seconds("stock_origin")
    yield f"Live cuts on ttbar, {settings.files * settings.events:,} events. Stock from the origin: {origin:.1f} s."
    yield "From a slider's release to the redrawn plots and cut flow:"
    for name, drags in figures["seconds"].items():
        (seconds, in_kernel, in_run), times = np.median(drags, axis=0), [whole for whole, *_ in drags]
        spread = f"{seconds:.2f} s ({min(times):.2f} to {max(times):.2f} s in {len(times)} drags)"
        yield verdict(f"{name}, in {spread}, times faster than stock", origin / seconds, least=100)
        yield f"    the last request took {in_kernel:.2f} s in the kernel, and its run {in_run:.2f} s of that"
    stall = f"{figures['stall_ms']:.0f} ms" if figures["stall_ms"] else "under 50 ms"
    yield f"  longest stall of the main thread: {stall} (target: under 200 ms)"
    yield "The last plots are those that stock gives."
