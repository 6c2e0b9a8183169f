"""The faults that the soak test injects. Each fault lasts for its `with` block, or happens at its start."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from random import Random

import psutil

from hepdeck_testbed.soak.site import Site, processes


@dataclass(frozen=True)
class Fault:
    name: str
    lasting: Callable[[Site, Random], AbstractContextManager[None]]
    error: str | None = None
    """A pattern that the error of a run must match, if this fault may fail a run at all."""


def _killing(role: str) -> Callable[[Site, Random], AbstractContextManager[None]]:
    @contextmanager
    def kill(_: Site, random: Random) -> Iterator[None]:
        with suppress(psutil.NoSuchProcess):
            random.choice(processes()[role]).kill()
        yield

    return kill


@contextmanager
def _job_cancelled(site: Site, _: Random) -> Iterator[None]:
    site.slurm.run("scancel", *site.jobs())
    yield


@contextmanager
def _origin_cut(site: Site, _: Random) -> Iterator[None]:
    site.origin.stop()
    yield
    site.origin.start()


@contextmanager
def _link_stalled(site: Site, _: Random) -> Iterator[None]:
    assert site.link.pid
    os.kill(site.link.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(site.link.pid, signal.SIGCONT)


@contextmanager
def _disk_filled(site: Site, _: Random) -> Iterator[None]:
    with (site.disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(2**20))
    yield
    (site.disk / "ballast").unlink()


@contextmanager
def _jupyter_restarted(site: Site, _: Random) -> Iterator[None]:
    site.jupyter.kill()
    yield
    site.jupyter.start()


@contextmanager
def _facility_restarted(site: Site, _: Random) -> Iterator[None]:
    site.facility.kill()
    yield
    site.facility.start()


_NAMES_THE_FILE = r"root://\S+\.root"

FAULTS = (
    Fault("a worker is killed", _killing("worker")),
    Fault("a ROOT process is killed", _killing("runner"), "the process that runs ROOT (was killed|vanished)"),
    Fault("the job is cancelled", _job_cancelled),
    Fault("the origin is cut", _origin_cut, _NAMES_THE_FILE),
    Fault("the link stalls", _link_stalled, _NAMES_THE_FILE),
    Fault("the cache's disk is full", _disk_filled),
    Fault("the Jupyter server restarts", _jupyter_restarted),
    Fault("the facility app restarts", _facility_restarted),
)
