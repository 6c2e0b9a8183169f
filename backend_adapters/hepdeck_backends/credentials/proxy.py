"""Finds the X.509 proxy, where grid tools look for it."""

import os
from collections.abc import Mapping
from pathlib import Path

from cryptography import x509

from hepdeck_backends.credentials.credential import Credential, UnusableError, from_file


def find(environment: Mapping[str, str], tmp: Path) -> Credential | None:
    named = environment.get("X509_USER_PROXY")
    return from_file(Path(named) if named else tmp / f"x509up_u{os.geteuid()}", _expiry, is_default=not named)


def _expiry(content: bytes) -> float:
    """Return the chain's earliest expiry, since it is valid only while all of its certificates are."""
    try:
        chain = x509.load_pem_x509_certificates(content)
    except (ValueError, x509.InvalidVersion):
        raise UnusableError("is not a proxy certificate") from None
    if b"PRIVATE KEY-----" not in content:
        raise UnusableError("is not a proxy, since it holds no key")
    return min(certificate.not_valid_after_utc for certificate in chain).timestamp()
