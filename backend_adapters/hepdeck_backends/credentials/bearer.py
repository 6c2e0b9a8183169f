"""Finds the user's bearer token, by WLCG Bearer Token Discovery."""

import base64
import json
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

from hepdeck_backends.credentials.credential import Credential, UnusableError, from_file, parsed

_TOKEN = re.compile(rb"[!-~]+")  # wider than RFC 6750, since EOS's tokens have a colon
_LAST_DATE = 2**37
"""Some issuers write "never" as a time that no calendar can show."""


def find(environment: Mapping[str, str], tmp: Path) -> Credential | None:
    given = os.fsencode(environment.get("BEARER_TOKEN", "")).strip()
    if not given:
        return _in_files(environment, tmp)
    found = parsed("BEARER_TOKEN", given, _expiry)
    # Nobody can renew a variable of a running process, so a file takes over when that token has expired.
    has_expired = found.expires is not None and found.expires < time.time()
    return (_in_files(environment, tmp) if has_expired else None) or found


def _in_files(environment: Mapping[str, str], tmp: Path) -> Credential | None:
    if named := environment.get("BEARER_TOKEN_FILE"):
        found = from_file(Path(named), _expiry, is_default=False)
        # If the named file is deleted, do not fall back on a token that is meant for some other purpose.
        if found or not Path(named).exists():
            return found
    runtime = environment.get("XDG_RUNTIME_DIR")
    places = (directory / f"bt_u{os.geteuid()}" for directory in ([Path(runtime), tmp] if runtime else [tmp]))
    return next(filter(None, (from_file(place, _expiry, is_default=True) for place in places)), None)


def _expiry(content: bytes) -> float | None:
    """Return the token's expiry, or None unless it is a JWT that has one. Only the origin checks signatures."""
    if not _TOKEN.fullmatch(token := content.strip()):
        raise UnusableError("does not hold a bearer token")
    try:
        _, claims, _ = token.split(b".")
        expires = float(json.loads(base64.urlsafe_b64decode(claims + b"=="))["exp"])
    except (ValueError, KeyError, TypeError, OverflowError):
        return None
    return expires if 0 <= expires < _LAST_DATE else None
