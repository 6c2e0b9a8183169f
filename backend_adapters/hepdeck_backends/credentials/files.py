"""Credentials on a worker's disk, and the variables that point to them."""

from collections.abc import Mapping
from pathlib import Path

from hepdeck_backends.credentials.credential import Kind
from hepdeck_cache.bucket import access

type Contents = Mapping[Kind, bytes]

_POINTERS: dict[Kind, tuple[str, str]] = {
    "x509": ("X509_USER_PROXY", ""),
    "kerberos": ("KRB5CCNAME", "FILE:"),
    "token": ("BEARER_TOKEN_FILE", ""),
    "s3": (access.FILE_VARIABLE, ""),
}
# A runner's open XRootD connections keep the credential that they logged in with, so each renewal needs a new runner.
EDITION = "HEPDECK_CREDENTIALS_EDITION"

VARIABLES = (*(variable for variable, _ in _POINTERS.values()), "BEARER_TOKEN", EDITION)
"""The variables that a runner gets from its worker. The runner is replaced when one of them changes."""


def write(directory: Path, contents: Contents, held: Contents) -> dict[str, str]:
    """Update `directory` from `held` to `contents`, and return the variables that point to its files.

    A reader never finds a renewed file missing or half written.
    """
    directory.mkdir(mode=0o700, exist_ok=True)
    variables = {}
    for kind, (variable, prefix) in _POINTERS.items():
        file = directory / kind
        if kind not in contents:
            file.unlink(missing_ok=True)
            continue
        if contents[kind] != held.get(kind):
            draft = file.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_bytes(contents[kind])
            draft.replace(file)
        variables[variable] = f"{prefix}{file}"
    return variables
