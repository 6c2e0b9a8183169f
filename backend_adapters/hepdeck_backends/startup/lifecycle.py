"""Starts and ends supervisor processes. Everything here blocks."""

import itertools
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.startup import cleanup, profiles
from hepdeck_backends.startup.registry import BACKENDS
from hepdeck_backends.state import cluster_directory, named_caches
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.transport.threads import within
from hepdeck_model import home
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import ClusterError, NoSuchClusterError

_STOP_TIMEOUT = 20
# How long a stop, and a mere look at an ended cluster, wait for the batch system to remove its jobs.
_REMOVAL_SECONDS, _LOOK_SECONDS = 8, 2
_USER_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect")
_PATH_VARIABLES = (
    "HEPDECK_CONFIG",
    "X509_USER_PROXY",
    "BEARER_TOKEN_FILE",
    "KRB5CCNAME",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONFIG_FILE",
)


def backend_of(record: ClusterRecord) -> Backend[Any]:
    kind = BACKENDS[record.backend]
    return kind(kind.Options.checked(record.options), record.site, ClusterDirectory(record.name), record.tag)


def launch_of(record: ClusterRecord, scheduler: str) -> WorkerLaunch:
    site, is_local = record.site, BACKENDS[record.backend].is_local
    reuse = named_caches.reuse_store(site)
    return WorkerLaunch(
        scheduler=scheduler,
        cache=record.cache,
        reuse_directory=reuse.location,
        reuse_limit=reuse.limit,
        shared_columns=tuple(named_caches.shared_columns()),
        scratch=tuple(site.scratch),
        interface=site.worker_interface,
        ports=site.worker_ports,
        routes=("relay",) if site.always_relay else ("direct",) if is_local else ("direct", "relay"),
    )


def shares_cache(record: ClusterRecord) -> bool:
    """Return whether all workers share one cache, and this host can read through it too."""
    return not record.cache.is_on_node or shares_place(record, str(record.cache))


def shares_place(record: ClusterRecord, location: str) -> bool:
    """Return whether a location on the workers' disks is the same for all of them, and on this host."""
    return backend_of(record).shares_disks and not re.search("{(node|worker|scratch)}", location)


def draft_record(request: StartRequest) -> ClusterRecord:
    """Return the record that the cluster would get, without its process. Changes nothing."""
    resolved = profiles.resolve(request)
    return ClusterRecord(
        name=request.name or request.backend,
        request=request,
        backend=resolved.backend,
        options=resolved.options.model_dump(mode="json"),
        site=resolved.site,
        tag=f"hepdeck-{secrets.token_hex(6)}",
        cache=resolved.cache,
        started=time.time(),
        host=socket.gethostname(),
        pid=0,
        pid_birth=0,
        scratch=Path(),
    )


def begin(request: StartRequest) -> ClusterDirectory:
    """Claim a name and start its supervisor, without waiting for the scheduler."""
    record = draft_record(request)
    if why := BACKENDS[record.backend].unavailable():
        raise ClusterError(f"{request.backend!r} cannot be used here. {why}")
    with cluster_directory.lock():
        files = _claim(request)
        for tier in record.cache.tiers:
            if not tier.is_on_node or shares_cache(record):
                tier.prepare()
        files.path.mkdir(mode=0o700)
        scratch = Path(tempfile.mkdtemp(prefix="hepdeck-"))
        pid = spawn("hepdeck_backends.supervisor", files.name, files.log("supervisor"), scratch).pid
        process = {"pid": pid, "pid_birth": cluster_directory.birth(psutil.Process(pid)), "scratch": scratch}
        files.write(record.model_copy(update={"name": files.name, **process}))
    return files


def _claim(request: StartRequest) -> ClusterDirectory:
    if request.name is None:
        numbered = (f"{request.backend}-{number}" for number in itertools.count(2))
        return next(filter(_free_name, map(ClusterDirectory, itertools.chain([request.backend], numbered))))
    files = ClusterDirectory(request.name)
    if not _free_name(files):
        raise ClusterError(
            f"A cluster named {files.name!r} is running already, or still has jobs. "
            "Connect to it, stop it, or choose another name."
        )
    return files


def _free_name(files: ClusterDirectory) -> bool:
    """Return whether the name is free, after removing any ended cluster that has it."""
    try:
        record = files.read()
    except NoSuchClusterError:
        shutil.rmtree(files.path, ignore_errors=True)
        return True
    except ClusterError:
        return False
    if not (why := cleanup.why_ended(files, record)) or _remove_jobs(files, record, why):
        return False
    _clear(files, record)
    return True


def spawn(module: str, name: str, log_file: Path, directory: Path, *descriptors: int) -> subprocess.Popen[bytes]:
    """Start one of hepdeck's programs, which outlives this process and its login."""
    moved = {"HEPDECK_HOME": str(home.state_directory())} if os.environ.get("HEPDECK_HOME") else {}
    # The program has another working directory. KRB5CCNAME is a path only if it has no "TYPE:" in front.
    for variable in _PATH_VARIABLES:
        path = os.environ.get(variable, "").removeprefix("FILE:")
        if path and not path.startswith(("/", "~")) and ":" not in path:
            moved[variable] = str(Path(path).absolute())
    with log_file.open("ab") as log:
        process = subprocess.Popen(
            [*_outside_the_login(), sys.executable, "-P", "-m", module, name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=directory,
            pass_fds=descriptors,
            env={**os.environ, **moved},
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def _outside_the_login() -> tuple[str, ...]:
    """Return a prefix that moves a process out of the login's session, which systemd may kill at logout."""
    if os.environ.get("XDG_SESSION_ID"):
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run([*_USER_SCOPE, "true"], stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=True)
            return _USER_SCOPE
    return ()


def clean_up_if_ended(files: ClusterDirectory) -> str | None:
    """Return why the cluster has ended, or None. The first caller that finds it dead removes its jobs."""
    record = files.read()
    if not (why := cleanup.why_ended(files, record)):
        return None
    return "\n".join(filter(None, [why, _remove_jobs(files, record, why)]))


def _remove_jobs(
    files: ClusterDirectory, record: ClusterRecord, why: str, seconds: float = _LOOK_SECONDS
) -> str | None:
    """Return None if the cluster's jobs are gone within `seconds`, or else a message. The removal goes on."""
    if record.jobs_removed:
        return None
    ended = record.model_copy(update={"ended": why})
    try:
        return within(seconds, lambda: cleanup.remove_jobs(files, ended, backend_of(record)))
    except TimeoutError:
        return cleanup.under_way(record)


def end(files: ClusterDirectory) -> str | None:
    """Stop the cluster if it runs on this host, and remove its jobs and files.

    If its jobs cannot be removed now, return a message about that. The cluster then stays in the list, as ended.
    """
    record = files.read()
    _stop_supervisor(files, record)
    with suppress(NoSuchClusterError):
        if (stored := files.read()).tag != record.tag:
            return None
        if not (why := cleanup.why_ended(files, stored, is_ordered=True)):
            raise ClusterError(f"The cluster {files.name!r} runs on {record.host}. Stop it from there.")
        if fault := _remove_jobs(files, stored, why, _REMOVAL_SECONDS):
            return f"The cluster {files.name!r} has ended. {fault}"
        with cluster_directory.lock():
            if files.read().tag == record.tag:
                _clear(files, record)
    return None


def _stop_supervisor(files: ClusterDirectory, record: ClusterRecord) -> None:
    """End the supervisor. One that has ended its cluster, and still waits for the batch system, is left to do so."""
    if not (supervisor := record.supervisor()) or record.ended:
        return
    with suppress(psutil.NoSuchProcess, NoSuchClusterError):
        supervisor.terminate()
        if not _wait_until(lambda: not record.supervisor() or files.read().ended, _STOP_TIMEOUT):
            supervisor.kill()  # its workers end when they lose the scheduler
        _wait_until(lambda: not record.supervisor(), _REMOVAL_SECONDS)


def _wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(is_met)


def _clear(files: ClusterDirectory, record: ClusterRecord) -> None:
    if record.is_here:
        shutil.rmtree(record.scratch, ignore_errors=True)
    shutil.rmtree(files.path, ignore_errors=True)
