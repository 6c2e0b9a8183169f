"""Starts and ends supervisor processes. Everything here blocks."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from hepdeck_backends import directory
from hepdeck_backends.directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.registry import backend_named
from hepdeck_cache import spec
from hepdeck_model import home
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import ClusterError, NoSuchClusterError
from hepdeck_model.sizes import parse_size

_STOP_TIMEOUT = 20


def begin(request: StartRequest) -> ClusterDirectory:
    """Claim a name and start its supervisor, without waiting for the scheduler."""
    options = backend_named(request.backend).Options.checked(request.options)
    cache = spec.resolve(options.cache, parse_size(options.cache_limit) if options.cache_limit else None)
    with directory.lock():
        files = _claim(request)
        spec.prepare(cache)
        files.path.mkdir(mode=0o700)
        scratch = Path(tempfile.mkdtemp(prefix="hepdeck-"))
        process = _spawn(files, scratch)
        files.write(
            ClusterRecord(
                name=files.name,
                backend=request.backend,
                options=options.model_dump(),
                cache_directory=cache.directory,
                started=time.time(),
                host=socket.gethostname(),
                pid=process.pid,
                pid_birth=directory.birth(psutil.Process(process.pid)),
                scratch=scratch,
            )
        )
    return files


def _claim(request: StartRequest) -> ClusterDirectory:
    if request.name is None:
        numbered = (f"{request.backend}-{number}" for number in itertools.count(2))
        return next(filter(_vacate, map(ClusterDirectory, itertools.chain([request.backend], numbered))))
    files = ClusterDirectory(request.name)
    if not _vacate(files):
        raise ClusterError(
            f"A cluster named {files.name!r} is running already. Connect to it, stop it, or choose another name."
        )
    return files


def _vacate(files: ClusterDirectory) -> bool:
    """Whether the name is free, after clearing away a cluster that has ended."""
    try:
        record = files.read()
    except NoSuchClusterError:
        shutil.rmtree(files.path, ignore_errors=True)
        return True
    except ClusterError:
        return False
    if not files.why_ended(record):
        return False
    _clear(files, record)
    return True


def _spawn(files: ClusterDirectory, scratch: Path) -> subprocess.Popen[bytes]:
    moved = {"HEPDECK_HOME": str(home.state_directory())} if os.environ.get("HEPDECK_HOME") else {}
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


def end(files: ClusterDirectory) -> None:
    """Stop the cluster if it runs, and remove its files."""
    record = files.read()
    if not record.is_here and not files.why_ended(record):
        raise ClusterError(f"The cluster {files.name!r} runs on {record.host}. Stop it from there.")
    _stop_supervisor(record)
    with directory.lock(), suppress(NoSuchClusterError):
        if files.read().started == record.started:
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


def _clear(files: ClusterDirectory, record: ClusterRecord) -> None:
    if record.is_here:
        shutil.rmtree(record.scratch, ignore_errors=True)
    shutil.rmtree(files.path, ignore_errors=True)
