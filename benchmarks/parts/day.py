"""`./run bench --only day`: the realistic analysis, and the edits of a day's work on it."""

import statistics
from collections.abc import Iterator
from functools import partial

from benchmarks.figures import Settings, verdict
from benchmarks.realistic import dataset, realistic, set_up
from benchmarks.sides import Side, Stock
from benchmarks.site import open_site
from hepdeck_testbed.datasets.samples import sample_files


def measure_day(settings: Settings) -> Iterator[str]:
    paths, small = sample_files(settings.files, settings.events), sample_files(4, 2000)
    with (
        open_site(settings) as site,
        site.stock() as stock,
        site.hepdeck(settings.workers, reuse="on") as hepdeck,
        site.local(settings.workers) as local,
    ):
        runs, remote = site.runs, partial(dataset, site.serve("samples", paths))
        on_disk = partial(dataset, list(map(str, paths)))
        stock.call(_initialize)
        for client in (stock, hepdeck):
            runs.run("untimed", client, "small", partial(dataset, list(map(str, small))), realistic)
        origin = runs.run("stock_origin", stock, "all", remote, realistic).seconds
        cold = runs.run("cold", hepdeck, "all", remote, realistic).seconds
        link = runs.series("cold").median_bytes / settings.rate
        yield f"Realistic analysis. Stock from the origin: {origin:.1f} s. Cold: {cold:.1f} s. Link: {link:.1f} s."

        rebinned = [
            runs.run("rebinned", hepdeck, f"{bins} bins", remote, partial(realistic, bins=bins)).seconds
            for bins in range(50, 50 + settings.repeat)
        ]
        runs.run("check", local, "50 bins", on_disk, partial(realistic, bins=50))
        seconds = statistics.median(rebinned)
        yield verdict(f"a new binning of all histograms, in {seconds:.2f} s, times faster", origin / seconds, least=30)

        tighter = partial(realistic, jet_pt=35)
        seconds = runs.run("tighter", hepdeck, "tighter", remote, tighter).seconds
        runs.run("check", local, "tighter", on_disk, tighter)
        yield f"  a tighter jet cut: {seconds:.2f} s, {origin / seconds:.0f} times faster"
        seconds = runs.run("again", hepdeck, "all", remote, realistic).seconds
        yield f"  the first one again: {seconds:.2f} s, {origin / seconds:.0f} times faster"


def _initialize(side: Side) -> None:
    """Not through `initialize`, since a stock worker crashes if it gets a sample before it has started ROOT."""
    assert isinstance(side, Stock)
    side.client.run(set_up)
