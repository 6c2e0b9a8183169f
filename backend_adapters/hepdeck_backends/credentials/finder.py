"""Finds all of the user's current credentials."""

from collections.abc import Mapping
from pathlib import Path

from hepdeck_backends.credentials import bearer, kerberos, proxy, s3
from hepdeck_backends.credentials.credential import Credential, Kind
from hepdeck_model.tiers.bucket import BucketSettings

TITLES: dict[Kind, str] = {"x509": "X.509 proxy", "kerberos": "Kerberos ticket", "token": "Bearer token"}
"""The kinds of credential that every cluster gets, and their names for the user."""
DEFAULT_DIRECTORY = Path("/tmp")
"""Where grid and Kerberos tools keep their files. They ignore TMPDIR."""


class CredentialFinder:
    def __init__(self, environment: Mapping[str, str], bucket: BucketSettings | None = None) -> None:
        """S3 keys are looked for only if there is a bucket."""
        self._bucket = bucket
        self._environment = dict(environment)
        self._tickets = kerberos.Tickets(self._environment, DEFAULT_DIRECTORY)

    def look(self) -> dict[Kind, Credential]:
        """Return the credentials that the user has, by kind. Blocks."""
        found: dict[Kind, Credential | None] = {
            "x509": proxy.find(self._environment, DEFAULT_DIRECTORY),
            "kerberos": self._tickets.find(),
            "token": bearer.find(self._environment, DEFAULT_DIRECTORY),
            "s3": s3.find(self._environment, self._bucket) if self._bucket else None,
        }
        return {kind: credential for kind, credential in found.items() if credential}
