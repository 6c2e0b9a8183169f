"""Which variables of a session's environment hold secrets. No job, worker or agent inherits those."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from hepdeck_cache.bucket import access

logger = logging.getLogger(__name__)

STORAGE_KEYS = (
    *access.SECRET_VARIABLES,
    *("S3_ACCESS_KEY", "S3_SECRET_KEY", "S3_TOKEN", "XrdSecCREDS"),  # ROOT's and XRootD's
    *("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"),
)
"""The secrets that a worker needs to read its files. A web proxy's URL may hold a password."""

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|CRED|COOKIE|JWT|SSHPASS|_PWD"
    r"|(API|ACCESS|PRIVATE|CRYPT|CRYPTION|SIGNING|AUTH|SESSION|ACCOUNT)_?KEY)S?(_|$)"
    r"|^DASK_INTERNAL_INHERIT_CONFIG$|^DASK_GATEWAY__AUTH__KWARGS$"
)
# SAMPLE_KEY=ttbar and RECO_PASS=pass2 are settings of an analysis, so with these names the value decides.
_AMBIGUOUS_NAME = re.compile(r"_(KEY|PASS|PAT|AUTH)$")
_RANDOM_WORD = re.compile(r"(?=[A-Za-z+/]*\d)(?=[\d+/]*[A-Za-z])[A-Za-z\d+/]{16}")
_PLACE_NAME = re.compile(r"_(FILE|DIR|DIRECTORY|PATH|LOCATION|URL|URI|SOCK|HOST|ENDPOINT|OPTIONS|EXPIRATION)$")
_SWITCH = re.compile(r"|\d{1,5}|true|false|yes|no|on|off", re.IGNORECASE)
_SECRET_IN_VALUE = re.compile(
    r"://[^/\s:@]*:[^/\s@]+@"
    r"|[?&.-](token|access_token|authz|password|sig|signature|X-Amz-Signature)=[^&\s]"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----"
    r"|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.",
    re.IGNORECASE,
)


def secret_names(environment: Mapping[str, str]) -> set[str]:
    """Return the variables that are secret by their name or form, and those that hold a copy of one."""
    names = {name for name, value in environment.items() if _is_secret(name.upper(), value)}
    values = [environment[name] for name in names if _RANDOM_WORD.search(environment[name])]
    return names | {name for name, value in environment.items() if any(secret in value for secret in values)}


def _is_secret(name: str, value: str) -> bool:
    if _SECRET_IN_VALUE.search(value):
        return True
    if _PLACE_NAME.search(name) or _SWITCH.fullmatch(value) or (value.startswith("/") and os.path.lexists(value)):
        return False
    return bool(_SECRET_NAME.search(name) or (_AMBIGUOUS_NAME.search(name) and _RANDOM_WORD.search(value)))


def without_secrets(*, keeping: tuple[str, ...] = ()) -> dict[str, str]:
    """Return this process's environment for a child. `keeping` has names, or their starts with a final underscore."""
    prefixes = tuple(each for each in keeping if each.endswith("_"))
    withheld = {name for name in secret_names(os.environ) if name not in keeping and not name.startswith(prefixes)}
    _log_once(withheld)
    return {name: value for name, value in os.environ.items() if name not in withheld}


@contextmanager
def secrets_hidden(*, keeping: tuple[str, ...] = ()) -> Iterator[None]:
    """Take the secrets out of this process's environment, while a library starts a child with a copy of it."""
    hidden = {name: os.environ.pop(name) for name in os.environ.keys() - without_secrets(keeping=keeping).keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)


_logged: set[str] = set()


def _log_once(withheld: set[str]) -> None:
    if new := withheld - _logged:
        logger.info("These variables hold secrets, and are not passed on: %s.", ", ".join(sorted(new)))
        _logged.update(new)
