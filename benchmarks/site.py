"""What every comparison needs: an origin behind a slow link, and clients of both sides."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.client import Client
from benchmarks.figures import Settings
from benchmarks.runs import Runs, say
from benchmarks.sides import hepdeck_cluster, local_rdataframe, stock_cluster
from hepdeck_model.home import cache_directory
from hepdeck_testbed.datasets.copies import with_new_uuid
from hepdeck_testbed.datasets.ttbar import ttbar_files
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin

_SMALL_EVENTS = 2_000


@dataclass(frozen=True)
class Site:
    settings: Settings
    scratch: Path
    relay: Relay
    runs: Runs
    large: list[Path]
    small: list[Path]

    def serve(self, name: str, paths: list[Path]) -> list[str]:
        """Serve new copies of the files, of which no cache has anything."""
        (folder := self.scratch / "origin" / name).mkdir()
        for path in paths:
            (folder / path.name).write_bytes(with_new_uuid(path.read_bytes()))
            shutil.copystat(path, folder / path.name)
        os.sync()  # so that no run competes with the writing
        return [self.relay.url(f"{name}/{path.name}") for path in paths]

    def stock(self) -> Client:
        start = partial(stock_cluster, self.settings.workers, self.settings.partitions)
        return Client("stock", start, self.scratch / "stock.log")

    def local(self, threads: int) -> Client:
        return Client("local", partial(local_rdataframe, threads), self.scratch / "local.log")

    def hepdeck(self, workers: int | None, cache: str | None = None, reuse: str = "off") -> Client:
        start = partial(hepdeck_cluster, workers, cache or str(self.scratch / "cache"), self.scratch / "home", reuse)
        return Client("hepdeck", start, self.scratch / "hepdeck.log")


@contextmanager
def open_site(settings: Settings) -> Iterator[Site]:
    say(f"Datasets are generated once, and kept in {cache_directory() / 'datasets'}")
    large = ttbar_files(settings.files, settings.events)
    # Enough files that every worker gets one.
    small = ttbar_files(2 * settings.workers, _SMALL_EVENTS, seed=1)
    with (
        # Beside the datasets, so that the cache and stock's local files are on the same disk.
        tempfile.TemporaryDirectory(prefix="bench-", dir=cache_directory()) as scratch,
        Origin(Path(scratch, "origin"), writable=False) as origin,
        Relay(origin, settings.round_trip, settings.rate) as relay,
    ):
        yield Site(settings, Path(scratch), relay, Runs(relay), large, small)
