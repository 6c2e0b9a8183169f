"""The settings that a job and its workers start with. Every user can read them, so they hold no key."""

import logging
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_cache.spec import Cache
from hepdeck_model.errors import CacheError
from hepdeck_model.shape import Shape
from hepdeck_model.site import SiteSettings

logger = logging.getLogger(__name__)

KEY_ON_STDIN = "-"


class WorkerLaunch(Shape):
    scheduler: str
    cache: Cache
    """The workers' cache, which may contain {node} and {worker}."""
    reuse_directory: str | None = None
    """The reuse store, which may contain {node} and {worker} too. With None, no results or skims are kept."""
    reuse_limit: int = 0
    memory: int | None = None
    interface: str | None = None

    def cache_at(self, node: str, worker: int) -> Cache:
        """Return a worker's cache, and prepare its tiers on the node. The cluster's starter has prepared the others."""
        cache = self.cache.filled(node=node, worker=worker)
        try:
            for tier in cache.tiers:
                if tier.is_on_node:
                    tier.prepare()
        except CacheError as error:  # reads then go to the origin, and count as faults
            logger.warning("%s", error)
        return cache

    def reuse_at(self, node: str, worker: int) -> ReuseStore | None:
        directory = self.reuse_directory and self.reuse_directory.replace("{node}", node)
        return ReuseStore(directory.replace("{worker}", str(worker)), self.reuse_limit) if directory else None

    def worker_command(self, number: int, tls_file: Path, job_directory: Path, node: str) -> list[str]:
        """Return a worker's command line.

        `job_directory` is private, and on the node's own disk. Workers with the same one share a runner parent.
        """
        arguments = [number, tls_file, job_directory, node, self.model_dump_json()]
        return [sys.executable, "-P", "-m", "hepdeck_backends.worker", *map(str, arguments)]


@dataclass(frozen=True)
class Job:
    name: str
    workers: tuple[int, ...]
    """The workers' numbers. A worker that replaces another takes its number."""
    launch: WorkerLaunch

    def bash(self, site: SiteSettings, tls_file: str, node: str) -> str:
        """Return the body of a job script.

        `tls_file` and `node` are Bash words, which the caller has quoted: '"$SLURMD_NODENAME"'. With KEY_ON_STDIN,
        the job reads the key from its input, up to an empty line, and ends when that input does.
        """
        python = site.python or ("python" if site.setup or site.wrapper else sys.executable)
        lines = [f"hepdeck_key={tls_file} hepdeck_node={node}"]
        if python == sys.executable:
            # Cling looks for the compiler on PATH, and not every system passes the submitter's on.
            lines.append(f'export PATH={shlex.quote(str(Path(python).parent))}:"${{PATH:-/usr/bin:/bin}}"')
        if site.setup:
            # The braces redirect the set-up's input, so that it cannot consume the key on the job's input.
            lines += ["{", site.setup, "} </dev/null || exit"]
        command = shlex.join([*site.wrapper, python, "-P", "-m", "hepdeck_backends.job"])
        rest = shlex.join([self.launch.model_dump_json(), *map(str, self.workers)])
        return "\n".join([*lines, f'exec {command} "$hepdeck_key" "$hepdeck_node" {rest}', ""])


def worker_name(number: int) -> str:
    return f"worker-{number}"
