"""A wide-area link in front of an origin, which also counts what crosses it."""

import json
import math
import mmap
import os
import subprocess
import sys
import tempfile
import weakref
from typing import Protocol, Self

from hepdeck_model.errors import InputError
from hepdeck_testbed.network import loopback


class Server(Protocol):
    """An Origin, or anything else that listens at the testbed's address."""

    @property
    def port(self) -> int: ...


class Relay:
    """Adds `round_trip` seconds of delay, and caps all connections together at `rate` bytes a second each way.

    It runs in a process of its own, because ROOT holds the GIL while it opens a file. That process ends with this one.
    """

    def __init__(self, origin: Server, round_trip: float = 0.0, rate: float | None = None, *, port: int = 0) -> None:
        if not 0 <= round_trip < math.inf:
            raise InputError(f"round_trip must be zero or more seconds, not {round_trip}.")
        if rate is not None and not 0 < rate < math.inf:
            raise InputError(f"rate must be a positive number of bytes a second, or None, not {rate}.")
        self.origin = origin
        self.round_trip = round_trip
        self.rate = rate
        self.port = port
        """If 0, a free port is chosen at the first start, and kept."""
        self._process: subprocess.Popen[bytes] | None = None
        with tempfile.TemporaryFile() as counter:
            self._counter = os.dup(counter.fileno())
        weakref.finalize(self, os.close, self._counter)
        os.ftruncate(self._counter, 16)
        self._total = memoryview(mmap.mmap(self._counter, 0)).cast("Q")

    def url(self, name: str) -> str:
        return loopback.root_url(self.port, name)

    def http_url(self, name: str) -> str:
        return f"http://{loopback.HOST}:{self.port}/{name.lstrip('/')}"

    @property
    def bytes_from_origin(self) -> int:
        """The bytes sent to clients, XRootD's own headers included. The count continues across a restart."""
        return self._total[0]

    @property
    def pid(self) -> int | None:
        """The id of the relay's process, while it runs."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def start(self) -> None:
        """Clients may connect as soon as this returns. Does nothing if the relay is running."""
        if self.pid is not None:
            return
        if not self.origin.port:
            raise InputError("Start the origin before its relay.")
        with loopback.listen(self.port) as listener:
            self.port = listener.getsockname()[1]
            settings = {
                "listener": listener.fileno(),
                "counter": self._counter,
                "origin_port": self.origin.port,
                "round_trip": self.round_trip,
                "rate": self.rate,
                "starter": os.getpid(),
            }
            self._process = subprocess.Popen(
                [sys.executable, "-m", "hepdeck_testbed.network.forwarder", json.dumps(settings)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno(), self._counter],
                start_new_session=True,
            )

    def stop(self) -> None:
        """Cut the link: open connections break, and new ones are refused."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def stop_after(self, count: int) -> None:
        """Cut the link just before clients would get more than `count` further bytes."""
        self._total[1] = self._total[0] + count + 1

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
