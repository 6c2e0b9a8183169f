"""The faults that the soak test injects. Each fault lasts for its `with` block, or happens at its start."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from random import Random

import psutil

from hepdeck_testbed.datasets.copies import with_corrupt_baskets, with_new_uuid
from hepdeck_testbed.soak.analyses import other_version
from hepdeck_testbed.soak.site import Site, processes


@dataclass(frozen=True)
class Fault:
    name: str
    lasting: Callable[[Site, Random], AbstractContextManager[None]]
    error: str | None = None
    """A pattern that the error of a run must match, if this fault may fail a run at all."""
    has_other_versions: bool = False
    """Whether a run may find the other version of a file, as a whole."""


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


def _copies_corrupt(site: Site, _: Random) -> AbstractContextManager[None]:
    return site.wrong_copies.made_by(lambda content: with_corrupt_baskets(content, "Events", "Muon_pt"))


def _copies_outdated(site: Site, _: Random) -> AbstractContextManager[None]:
    return site.wrong_copies.made_by(lambda _: with_new_uuid(other_version().read_bytes()))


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
    Fault("a data server is killed", lambda site, _: site.federation.killed("a")),
    Fault("a data server is frozen", lambda site, _: site.federation.frozen("a")),
    Fault("a data server takes 20 s", lambda site, _: site.federation.speaking("a", delay=20)),
    Fault(
        "a data server's copies are corrupt", _copies_corrupt, f"{_NAMES_THE_FILE}.*(replicas differ|another version)"
    ),
    Fault("a data server has other versions", _copies_outdated, _NAMES_THE_FILE, has_other_versions=True),
)
