"""Every kind of cache, on real services.

A cluster takes long to start ROOT, so the tasks go straight to one slot, whose runners all come from one parent.
"""

import os
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import pytest

import hepdeck
from hepdeck_cache import plugin, spec
from hepdeck_engine.kernel.local_executor import LocalExecutor
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.services.xcache import XCache


class OneSlot(LocalExecutor):
    shares_cache = True

    def __init__(self, directory):
        self.cache = spec.resolve("off")
        super().__init__(directory, self._environment)

    def _environment(self, counters):
        return plugin.environment(self.cache, counters) | {k: v for k, v in os.environ.items() if k.startswith("AWS_")}


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    one = OneSlot(tmp_path_factory.mktemp("job"))
    yield one
    one.slot.close()


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.environment.items():
            patch.setenv(name, value)
        yield running


@dataclass
class Setup:
    kinds: list[str]
    cache: hepdeck.Cache
    frames: object
    url: object
    """A function from a file's name at the origin to its URL."""
    origin_bytes: object
    """A function that returns the bytes that the relay has had from the origin; None where no relay is on the way."""

    def total(self, urls, column):
        return self.frames.make("t", urls).Sum(column).GetValue(), self.frames.last_run


SETUPS = [
    "journal",
    "journal over http",
    "journal over mount",
    "xcache",
    "forwarding",
    "journal+xcache",
    "bucket",
    "journal+bucket",
    "prefetch",
]


@pytest.fixture(scope="module", params=SETUPS)
def setup(request, root, executor, origin, relay, minio, tmp_path_factory):
    from hepdeck_engine.rdf.kernel.frames import Frames

    tiers, _, protocol = request.param.partition(" over ")
    folder = tmp_path_factory.mktemp("tiers")
    with ExitStack() as stack:
        cache = spec.Cache(folder / "journal" if "journal" in tiers else None, None)
        if tiers.endswith(("xcache", "forwarding")):
            xcache = stack.enter_context(XCache(folder / "xcache", relay, forwarding=tiers == "forwarding"))
            cache = replace(cache, other=xcache.settings)
        elif tiers.endswith("bucket"):
            cache = replace(cache, other=spec.resolve(f"{minio.make_bucket()}/{uuid.uuid4().hex}").other)
        elif tiers == "prefetch":
            cache = spec.resolve(f"prefetch:{folder}/blocks")
        if protocol == "mount":
            cache = replace(cache, mounts=(str(origin.directory),))
        spec.prepare(cache)
        executor.cache = cache
        yield Setup(
            [tier.kind for tier in cache.tiers],
            hepdeck.Cache(cache, executor, say=lambda _: None),
            Frames(executor, partial(plugin.reading_through, cache)),
            {"": relay.url, "http": relay.http_url, "mount": lambda name: str(origin.directory / name)}[protocol],
            None if protocol == "mount" else lambda: relay.bytes_from_origin,
        )
