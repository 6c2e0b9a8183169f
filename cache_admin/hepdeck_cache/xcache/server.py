"""Requests to an XCache. They go through xrdfs, because XRootD's Python bindings cannot evict."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from hepdeck_model.errors import CacheError

_SHORT_TIMEOUTS = {
    "XRD_CONNECTIONWINDOW": "5",
    "XRD_CONNECTIONRETRY": "1",
    "XRD_REQUESTTIMEOUT": "5",
    "XRD_TIMEOUTRESOLUTION": "1",
}
_ABSENT = "[3011]"
_IN_USE = "[3032]"
# A file stays in use after its last close, until the server has written it: see pss.ciosync in xcache.cfg.
_IN_USE_SECONDS = 12


class DownError(CacheError):
    """The XCache does not answer."""


def origin(url: str) -> str | None:
    """Return the XCache's one origin as host:port, "=" if it forwards, or None if it does not say."""
    # A server repeats a name that it has no value for.
    first, *_ = [*_request(url, "query", "config", "proxy").split(), "proxy"]
    return None if first == "proxy" else "=" if first.startswith("=") else first


def evict(url: str, path: str) -> None:
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            # Not "fevict", which would fail the reads of clients that have the file open.
            _request(url, "cache", "evict", path)
            return
        except CacheError as error:
            if _ABSENT in str(error):
                return
            if _IN_USE not in str(error):
                raise
            if time.monotonic() > deadline:
                raise CacheError(f"The XCache {url} cannot evict {path} while someone is reading it.") from None
        time.sleep(0.1)


def _request(url: str, *words: str) -> str:
    program = shutil.which("xrdfs", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if program is None:
        raise CacheError("To use an XCache, put XRootD's program xrdfs on PATH.")
    try:
        done = subprocess.run(
            [program, url, *words],
            env=_SHORT_TIMEOUTS | dict(os.environ),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise DownError(f"The XCache {url} does not answer.") from None
    if done.returncode == 0:
        return done.stdout
    message = " ".join(done.stderr.split())
    if any(answer in message for answer in ("Server responded", "Auth failed", "Login failed", "TLS error")):
        raise CacheError(f"The XCache {url} refuses `{' '.join(words)}`: {message}")
    raise DownError(f"The XCache {url} does not answer: {message}")
