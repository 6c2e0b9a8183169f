"""Everything that a site runs, with one user's cluster on it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from hepdeck_backends.client import clusters
from hepdeck_backends.state import cluster_directory
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.federation.servers import Federation
from hepdeck_testbed.network.hosts import Hosts
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.facility_app import FacilityApp
from hepdeck_testbed.services.jupyter import JupyterServer
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.services.slurm import Slurm
from hepdeck_testbed.soak.wrong_copies import WrongCopies

CLUSTER = "soak"
WORKERS = 2

_SETTINGS = """\
report_seconds = 1
[caches.node]
directory = "{disk}/{{node}}"
limit = "60MB"
[profiles.batch]
backend = "slurm"
interface = "lo"
poll_seconds = 1
reuse_directory = "{disk}/reuse"
reuse_limit = "20MB"
options = {{ workers = {workers}, workers_per_job = {workers}, cache = "node" }}
"""
_MODULES = {
    "hepdeck_backends.supervisor": "supervisor",
    "hepdeck_backends.job": "job",
    "hepdeck_backends.worker": "worker",
    "hepdeck_engine.runner_parent": "runner",
    "jupyter_server": "Jupyter server",
    "facility": "facility app",
    "--multiprocessing-fork": "kernel",
}


@dataclass(frozen=True)
class Site:
    disk: Path
    """A small filesystem, with the caches on it."""
    origin: Origin
    link: Relay
    federation: Federation
    wrong_copies: WrongCopies
    slurm: Slurm
    facility: FacilityApp
    jupyter: JupyterServer

    def jobs(self) -> list[str]:
        return self.slurm.run("squeue", "--noheader", "--format=%i").split()

    def ready_workers(self) -> int:
        return int(self.jupyter.call("GET", f"clusters/{CLUSTER}")["ready"])


@contextmanager
def running(scratch: Path, disk: Path) -> Iterator[Site]:
    """Start the site. This changes the process's environment and moves it to the login node, for good."""
    with ExitStack() as stack:
        (scratch / "hosts").mkdir()
        hosts, slurm = Hosts(scratch / "hosts"), Slurm()
        federation = stack.enter_context(Federation(stack.enter_context(hosts)))
        origin = stack.enter_context(Origin(scratch / "origin"))
        link = stack.enter_context(Relay(origin, round_trip=0.005, rate=10e6))
        hosts.run("login", "hostname localhost")  # this Slurm listens on the address of its host's name
        stack.enter_context(slurm)
        for name in ("BEARER_TOKEN", "HEPDECK_REUSE"):
            os.environ.pop(name, None)
        absent = dict.fromkeys(("X509_USER_PROXY", "KRB5CCNAME", "BEARER_TOKEN_FILE"), str(scratch / "absent"))
        (scratch / "tmp").mkdir()
        os.environ.update(slurm.environment | absent, HEPDECK_HOME=str(scratch / "home"), TMPDIR=str(scratch / "tmp"))
        facility = stack.enter_context(FacilityApp(scratch, _SETTINGS.format(disk=disk, workers=WORKERS)))
        os.environ.update(facility.variables, HEPDECK_FACILITY_TOKEN=facility.tokens["alice"])
        jupyter = stack.enter_context(JupyterServer(scratch))
        stack.callback(_stop_what_is_left)
        jupyter.call("POST", "clusters", {"backend": "batch", "name": CLUSTER})
        yield Site(disk, origin, link, federation, WrongCopies(federation), slurm, facility, jupyter)


def _stop_what_is_left() -> None:
    for name in cluster_directory.names():
        blocking(clusters.stop(name))


def processes() -> dict[str, list[psutil.Process]]:
    """Return this site's processes, by role. They are known by the site's home in their environment."""
    found: dict[str, list[psutil.Process]] = {role: [] for role in (*_MODULES.values(), "other")}
    for process in psutil.process_iter(["environ", "cmdline", "name"]):
        is_ours = (process.info["environ"] or {}).get("HEPDECK_HOME") == os.environ["HEPDECK_HOME"]
        if is_ours and process.info["name"] not in ("xrootd", "cmsd"):
            words = process.info["cmdline"] or []
            found[next((_MODULES[word] for word in words if word in _MODULES), "other")].append(process)
    return found
