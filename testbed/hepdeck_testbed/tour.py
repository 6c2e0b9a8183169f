"""What the tour notebook reads from: simulated dimuon files on a local origin, behind a slowed link."""

import atexit
import functools
import time
import zlib
from pathlib import Path

from hepdeck_model.home import state_directory
from hepdeck_model.text.sizes import format_size
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin

FILES = 8
EVENTS = 150_000
ROUND_TRIP = 0.02
RATE = 4e6

# These ports lie below the range from which Linux hands out free ones, so that nothing takes one by chance.
_PORTS = range(20_000, 32_000)
_SPARE_PORTS = 20


def start_origin() -> list[str]:
    """Serve the dataset until this process ends, say what is served, and return its URLs.

    Calling it again, here or after a restart of the kernel, gives the same URLs, so a cache stays warm.
    """
    paths = dimuon_files(FILES, EVENTS)
    origin, relay = _services(paths[0].parent)
    origin.start()
    if relay.pid is None:
        _start_at_usual_port(relay)
    size = format_size(sum(path.stat().st_size for path in paths))
    print(f"Simulated data: {FILES * EVENTS:,} dimuon events in {FILES} files, {size}.")
    print(f"Served at {relay.url('')} over a link of {format_size(RATE)}/s and {ROUND_TRIP * 1000:.0f} ms round trip.")
    return [relay.url(path.name) for path in paths]


@functools.cache
def _services(directory: Path) -> tuple[Origin, Relay]:
    # Read-only, because other users of this machine can reach loopback too.
    origin = Origin(directory, writable=False)
    relay = Relay(origin, ROUND_TRIP, RATE)
    atexit.register(origin.stop)
    atexit.register(relay.stop)
    return origin, relay


def _start_at_usual_port(relay: Relay) -> None:
    """The port is part of a cache's key, so it follows from the user's state directory, not from chance."""
    usual = _PORTS[zlib.crc32(bytes(state_directory())) % len(_PORTS)]
    # The relay of a kernel that was just killed needs a moment to notice. Another live kernel's keeps its port.
    for port in [usual] * 10 + list(range(usual + 1, usual + _SPARE_PORTS)):
        relay.port = port
        try:
            relay.start()
        except ServiceError:
            time.sleep(0.1)
        else:
            return
    raise ServiceError(f"The tour found no free port from {usual} to {relay.port}.")
