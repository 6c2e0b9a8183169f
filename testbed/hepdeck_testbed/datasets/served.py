"""What the example notebooks read. Each function serves its dataset until this process ends, and gives the URLs."""

import atexit
import functools
import os
import zlib
from pathlib import Path

from hepdeck_model.text.sizes import format_size
from hepdeck_testbed.datasets.b_decays import b_decay_files
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.datasets.top import top_files
from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.services.origin import Origin

# These ports lie below the range from which Linux hands out free ports.
_PORTS = range(20_000, 32_000)


def dimuons() -> list[str]:
    return _serve("dimuon", dimuon_files(4, 100_000))


def top_samples() -> dict[str, list[str]]:
    events = {"ttbar": 40_000, "single_top": 20_000, "wjets": 200_000}
    return {process: _serve(process, top_files(process, 2, count)) for process, count in events.items()}


def b_decays() -> list[str]:
    return _serve("B decay", b_decay_files(2, 50_000))


def _serve(what: str, paths: list[Path]) -> list[str]:
    origin = _origin(paths[0].parent)
    size = format_size(sum(path.stat().st_size for path in paths))
    print(f"Simulated {what} events, not recorded data: {len(paths)} files, {size}, at {origin.url('')}")
    return [origin.url(path.name) for path in paths]


@functools.cache
def _origin(directory: Path) -> Origin:
    origin = Origin(directory, writable=False)
    atexit.register(origin.stop)
    # The port is part of a cache's key, so the next kernel should get the same port.
    origin.port = _PORTS[zlib.crc32(os.fsencode(directory)) % len(_PORTS)]
    try:
        origin.start()
    except ServiceError:  # another notebook serves this dataset
        origin.port = 0
        origin.start()
    return origin
