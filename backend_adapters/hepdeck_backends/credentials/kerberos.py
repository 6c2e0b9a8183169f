"""Finds the Kerberos ticket. MIT's tools copy a cache that is not a file (KCM, KEYRING, DIR) into one."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from hepdeck_backends.credentials import ccache
from hepdeck_backends.credentials.credential import Credential, from_file, parsed

_TOOL_INTERVAL = 15
_TOOL_TIMEOUT = 5


class Tickets:
    def __init__(self, environment: Mapping[str, str], tmp: Path) -> None:
        self._environment = environment
        self._named = environment.get("KRB5CCNAME")
        self._default_file = tmp / f"krb5cc_{os.geteuid()}"
        self._next_query = 0.0
        self._answer: Path | Credential | None = None

    def find(self) -> Credential | None:
        if self._named and (path := _file_of(self._named)):
            return from_file(path, ccache.expiry, is_default=False)
        if time.monotonic() >= self._next_query:
            self._answer = self._ask_tools()
            self._next_query = time.monotonic() + _TOOL_INTERVAL
        if isinstance(self._answer, Path):
            return from_file(self._answer, ccache.expiry, is_default=True)
        return self._answer

    def _ask_tools(self) -> Path | Credential | None:
        """Return the cache's file, or a copy of the cache. Only klist knows the default, which krb5.conf may set."""
        try:
            listing = self._run("klist")
        except (OSError, subprocess.TimeoutExpired):
            return _not_copied(self._named, "klist does not run") if self._named else self._default_file
        found = re.search(r"^Ticket cache: (.+)\nDefault principal: .*@(.+)$", listing.stdout, re.MULTILINE)
        if not found:
            if self._named and not re.search("not found|No credentials cache|No such file", listing.stderr):
                return _not_copied(self._named, "klist cannot read it")
            # Heimdal's klist prints another format, and its default is this file.
            return None if self._named else self._default_file
        name, realm = found.groups()
        return _file_of(name) or self._copy(name, realm)

    def _copy(self, name: str, realm: str) -> Credential:
        with tempfile.TemporaryDirectory(prefix="hepdeck-") as private:
            copy = Path(private, "ticket")
            try:
                self._run("kvno", "--cached-only", "--out-cache", f"FILE:{copy}", f"krbtgt/{realm}@{realm}")
                return parsed(name, copy.read_bytes(), ccache.expiry)
            except (OSError, subprocess.TimeoutExpired):
                return _not_copied(name, "its ticket has expired, or there is no kvno of MIT Kerberos 1.19 or later")

    def _run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            env={**self._environment, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=_TOOL_TIMEOUT,
            check=False,
        )


def _file_of(name: str) -> Path | None:
    is_file = name.startswith(("FILE:", "/")) or ":" not in name
    return Path(name.removeprefix("FILE:")) if is_file else None


def _not_copied(name: str, why: str) -> Credential:
    advice = "Run kinit, if need be with KRB5CCNAME set to a file before the cluster starts."
    return Credential(name, problem=f"The ticket cache {name} cannot be copied: {why}. {advice}")
