"""Starts and ends supervisor processes. Everything here blocks."""

import asyncio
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
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.startup import profiles
from hepdeck_backends.startup.registry import BACKENDS
from hepdeck_backends.state import cluster_directory, named_caches
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_model import home
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import ClusterError, NoSuchClusterError

_STOP_TIMEOUT = 20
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
    reuse = named_caches.reuse_store(record.site)
    return WorkerLaunch(
        scheduler=scheduler,
        cache=record.cache,
        reuse_directory=reuse.location,
        reuse_limit=reuse.limit,
        interface=record.site.worker_interface,
    )


def shares_cache(record: ClusterRecord) -> bool:
    """Return whether all workers share one cache, and this host can read through it too."""
    return not record.cache.is_on_node or shares_place(record, str(record.cache))


def shares_place(record: ClusterRecord, location: str) -> bool:
    """Return whether a location on the workers' disks is the same for all of them, and on this host."""
    return backend_of(record).shares_disks and not re.search("{(node|worker)}", location)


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
        pid = _spawn(files, scratch).pid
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
            f"A cluster named {files.name!r} is running already. Connect to it, stop it, or choose another name."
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
    if not files.why_ended(record) or _remove_jobs(files, record):
        return False
    _clear(files, record)
    return True


def _spawn(files: ClusterDirectory, scratch: Path) -> subprocess.Popen[bytes]:
    moved = {"HEPDECK_HOME": str(home.state_directory())} if os.environ.get("HEPDECK_HOME") else {}
    # The supervisor has another working directory. KRB5CCNAME is a path only if it has no "TYPE:" in front.
    for variable in _PATH_VARIABLES:
        path = os.environ.get(variable, "").removeprefix("FILE:")
        if path and not path.startswith(("/", "~")) and ":" not in path:
            moved[variable] = str(Path(path).absolute())
    with files.log("supervisor").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hepdeck_backends.supervisor", files.name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=scratch,
            env={**os.environ, **moved},
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def clean_up_if_ended(files: ClusterDirectory) -> str | None:
    """Return why the cluster has ended, or None. The first caller that finds it dead removes its jobs."""
    record = files.read()
    why = files.why_ended(record)
    if why and not record.jobs_removed:
        with cluster_directory.lock():
            record = files.read()
            if (why := files.why_ended(record)) and (fault := _remove_jobs(files, record)):
                return f"{why}\n{fault}"
    return why


def _remove_jobs(files: ClusterDirectory, record: ClusterRecord) -> str | None:
    """Cancel the cluster's jobs. Return an error message on failure; the next caller then tries again."""
    if record.jobs_removed:
        return None
    backend = backend_of(record)
    try:
        asyncio.run(backend.cancel_all())
    except ClusterError as error:
        return f"Its jobs, named {record.tag}, may still be in the queue. {error}"
    files.tls_file.unlink(missing_ok=True)
    files.write(record.model_copy(update={"ended": files.why_ended(record), "jobs_removed": True}))
    return None


def end(files: ClusterDirectory) -> None:
    """Stop the cluster if it runs on this host, and remove its jobs and files."""
    started = (record := files.read()).started
    _stop_supervisor(record)
    with cluster_directory.lock(), suppress(NoSuchClusterError):
        record = files.read()
        if record.started != started:
            return
        if not files.why_ended(record):
            raise ClusterError(f"The cluster {files.name!r} runs on {record.host}. Stop it from there.")
        if fault := _remove_jobs(files, record):
            raise ClusterError(f"The cluster {files.name!r} has ended. {fault}")
        _clear(files, record)


def _stop_supervisor(record: ClusterRecord) -> None:
    if supervisor := record.supervisor():
        with suppress(psutil.NoSuchProcess):
            supervisor.terminate()
            deadline = time.monotonic() + _STOP_TIMEOUT
            while record.supervisor() and time.monotonic() < deadline:
                time.sleep(0.05)
            if record.supervisor():
                supervisor.kill()  # its workers end when they lose the scheduler
            while record.supervisor() and time.monotonic() < deadline + _STOP_TIMEOUT:
                time.sleep(0.05)


def _clear(files: ClusterDirectory, record: ClusterRecord) -> None:
    if record.is_here:
        shutil.rmtree(record.scratch, ignore_errors=True)
    shutil.rmtree(files.path, ignore_errors=True)
