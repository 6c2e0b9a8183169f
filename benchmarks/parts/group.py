"""`./run bench --only group`: a user's first run, on the columns that another has left to their group."""

import os
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

from benchmarks.analysis import ttbar
from benchmarks.client import Client
from benchmarks.figures import Settings, verdict
from benchmarks.sides import hepdeck_cluster
from benchmarks.site import Site, open_site

_OTHER = partial(ttbar, jet_pt=35, bins=40)


def measure_group(settings: Settings) -> Iterator[str]:
    with open_site(settings) as site:
        (config := site.scratch / "site.toml").write_text(f'[caches.group.columns]\nlocation = "{site.scratch}/group"')
        runs, urls, small = site.runs, site.serve("group", site.large), site.serve("small", site.small)
        with site.stock() as stock:
            runs.run("untimed", stock, "small", small)
            origin = runs.run("stock", stock, "other", urls, _OTHER).seconds
        with patch.dict(os.environ, HEPDECK_CONFIG=str(config)):
            for name, dataset, analysis in (("first", "large", ttbar), ("second", "other", _OTHER)):
                with _user(site, name) as user:
                    runs.run("untimed", user, "small", site.serve(f"small-{name}", site.small))
                    runs.run(name, user, dataset, urls, analysis)
    first, second = runs.seconds("first"), runs.seconds("second")
    yield f"Stock from the origin: {origin:.1f} s. The first user, who stores the columns for both: {first:.1f} s."
    sent = runs.series("second").median_bytes / 1e3
    name = f"the second user's first run, in {second:.2f} s with {sent:.0f} kB from the origin, times faster"
    yield verdict(name, origin / second, least=25)


def _user(site: Site, name: str) -> Client:
    """A user with a home, a journal and a reuse store of their own."""
    start = partial(hepdeck_cluster, site.settings.workers, None, site.scratch / name, "on")
    return Client(name, start, site.scratch / f"{name}.log")
