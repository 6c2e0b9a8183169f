"""Every other kind of cache, cold and warm, beside stock through an XCache."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.client import Client
from benchmarks.figures import BUCKET, STOCK_XCACHE, CacheFigures
from benchmarks.footprint import allocated_bytes
from benchmarks.runs import Runs
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.services.xcache import XCache


@dataclass(frozen=True)
class Tiers:
    runs: Runs
    relay: Relay
    scratch: Path
    repeat: int
    small: list[str]
    large: list[str]

    def stock_xcache(self, stock: Client, between: Callable[[], object]) -> CacheFigures:
        """`between` is called before each warm run."""
        with XCache(directory := self.scratch / "stock-xcache", self.relay) as xcache:
            return self._cold_and_warm(STOCK_XCACHE, stock, partial(allocated_bytes, directory), xcache.url, between)

    def measure(self, hepdeck: Callable[[str], Client]) -> list[CacheFigures]:
        def through(name: str, spec: str, disk: Callable[[], int], url: Callable[[str], str]) -> CacheFigures:
            with hepdeck(spec) as client:
                return self._cold_and_warm(name, client, disk, url)

        def used(folder: str) -> Callable[[], int]:
            return partial(allocated_bytes, self.scratch / folder)

        scratch, relay = self.scratch, self.relay
        figures = [through("journal, over HTTP", str(scratch / "http"), used("http"), relay.http_url)]
        with XCache(scratch / "xcache", relay) as xcache:
            figures.append(through("XCache", xcache.address, used("xcache"), relay.url))
        with Minio(scratch / "minio") as minio:
            os.environ.update(minio.environment)
            bucket = minio.make_bucket()
            figures.append(through(BUCKET, bucket, partial(minio.bytes_in, bucket), relay.url))
        figures.append(through("TFilePrefetch", f"prefetch:{scratch}/prefetch", used("prefetch"), relay.url))
        return figures

    def _cold_and_warm(
        self,
        name: str,
        client: Client,
        disk: Callable[[], int],
        url: Callable[[str], str],
        between: Callable[[], object] = lambda: None,
    ) -> CacheFigures:
        small, large = (
            [url(each.removeprefix(self.relay.url(""))) for each in urls] for urls in (self.small, self.large)
        )
        for _ in range(2):  # as for the journal: until both workers have compiled the graph
            self.runs.run(f"{name}_untimed", client, "small", small)
        before = disk()
        self.runs.run(f"{name}_cold", client, "large", large)
        time.sleep(2)  # an XCache writes behind its reads
        for _ in range(self.repeat):
            between()
            self.runs.run(f"{name}_warm", client, "large", large)
        cold, warm = self.runs.series(f"{name}_cold"), self.runs.series(f"{name}_warm")
        return CacheFigures(name=name, cold=cold, warm=warm, disk_bytes=disk() - before)
