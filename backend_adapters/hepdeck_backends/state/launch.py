"""The settings that a job and its workers start with. Every user can read them, so they hold no key."""

import logging
import os
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from hepdeck_backends.state import node_scratch
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_cache.shared_columns import of_process
from hepdeck_cache.spec import Cache, fill
from hepdeck_model.errors import CacheError
from hepdeck_model.shape import Shape
from hepdeck_model.site import NODE_SCRATCH, SiteSettings
from hepdeck_model.tiers.columns import ColumnsSettings

logger = logging.getLogger(__name__)

KEY_ON_STDIN = "-"
# The shares of a job's disk for a cache and a reuse store that have to be inside the job.
_CACHE_SHARE, _REUSE_SHARE = 0.6, 0.15


@dataclass(frozen=True)
class NodeStores:
    cache: Cache
    reuse: ReuseStore | None
    problem: str | None
    """Why the cache cannot be used. Reads then go to the origin, and count as faults."""
    shared_columns: tuple[ColumnsSettings, ...] = ()

    @property
    def reuse_variables(self) -> dict[str, str]:
        """The variables that tell a runner where results and columns are kept."""
        return self.reuse.variables() | of_process.variables(self.shared_columns) if self.reuse else {}


class WorkerLaunch(Shape):
    scheduler: str
    cache: Cache
    """The workers' cache, which may contain {node}, {worker} and {scratch}."""
    reuse_directory: str | None = None
    """The reuse store, which may contain the same placeholders. With None, no results or columns are kept."""
    reuse_limit: int = 0
    shared_columns: tuple[ColumnsSettings, ...] = ()
    scratch: tuple[str, ...] = ()
    uid: int = Field(default_factory=os.geteuid)
    """The account that started the cluster. A job under another one, such as nobody, shares that with strangers."""
    memory: int | None = None
    disk: int | None = None
    interface: str | None = None
    ports: tuple[int, int] | None = None
    routes: tuple[str, ...] = ("direct",)
    """How connections may reach the workers: "direct", "relay", or both."""

    def stores_at(self, node: str, worker: int, job_directory: Path) -> NodeStores:
        """Return a worker's stores, and prepare the tiers that are on its node."""
        cache, limit = self.cache, self.reuse_limit
        fields = {"node": node, "worker": str(worker)}
        if NODE_SCRATCH in f"{cache}{self.reuse_directory}":
            lasting = node_scratch.find(self.scratch) if os.geteuid() == self.uid else None
            fields["scratch"] = str(lasting or job_directory)
            if self.disk and not lasting:
                limit = min(limit, int(self.disk * _REUSE_SHARE))
                if NODE_SCRATCH in str(cache):
                    cache = replace(cache, limit=min(cache.limit or self.disk, int(self.disk * _CACHE_SHARE)))
        directory, cache = fill(self.reuse_directory or "", fields), cache.filled(**fields)
        return NodeStores(
            cache, ReuseStore(directory, limit) if directory else None, _prepare(cache), self.shared_columns
        )

    def worker_command(self, number: int, tls_file: Path, job_directory: Path, node: str) -> list[str]:
        """Return a worker's command line.

        `job_directory` is private, and on the node's own disk. Workers with the same one share a runner parent.
        """
        arguments = [number, tls_file, job_directory, node, self.model_dump_json()]
        return [sys.executable, "-P", "-m", "hepdeck_backends.worker", *map(str, arguments)]


def _prepare(cache: Cache) -> str | None:
    """Prepare the cache's tiers on this node. Return why reads will go past them, if they will."""
    try:
        for tier in (tier for tier in cache.tiers if tier.is_on_node):
            tier.prepare()
            if tier.directory:  # `prepare` passes over a directory that is out of reach
                tier.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                if os.access(tier.directory, os.W_OK):  # a cache may be meant only for reading
                    tier.examine()
    except (CacheError, OSError) as error:
        problem = f"{error.filename} cannot be made: {error.strerror}." if isinstance(error, OSError) else str(error)
        logger.warning("%s", problem)
        return problem
    return None


@dataclass(frozen=True)
class Job:
    name: str
    workers: tuple[int, ...]
    """The workers' numbers. A worker that replaces one that has ended takes its number."""
    launch: WorkerLaunch
    bootstrap: str = ""
    """Bash that fetches the user's environment, and sets $hepdeck_environment to its folder."""

    def bash(self, site: SiteSettings, tls_file: str, node: str) -> str:
        """Return the body of a job script.

        `tls_file` and `node` are Bash words, which the caller has quoted: '"$SLURMD_NODENAME"'. With KEY_ON_STDIN,
        the job reads the key from its input, up to an empty line, and ends when that input does.
        """
        python = site.python or ("python" if site.setup or site.wrapper else sys.executable)
        lines = [f"hepdeck_key={tls_file} hepdeck_node={node}"]
        if site.setup:
            # The braces redirect the set-up's input, so that it cannot consume the key on the job's input.
            lines += ["{", site.setup, "} </dev/null || exit"]
        if self.bootstrap:
            lines.append(self.bootstrap)
        interpreter = '"$hepdeck_environment/bin/python"' if self.bootstrap else shlex.quote(python)
        command = " ".join([*map(shlex.quote, site.wrapper), interpreter, "-P -m hepdeck_backends.job"])
        rest = shlex.join([self.launch.model_dump_json(), *map(str, self.workers)])
        return "\n".join([*lines, f'exec {command} "$hepdeck_key" "$hepdeck_node" {rest}', ""])


def worker_name(number: int) -> str:
    return f"worker-{number}"
