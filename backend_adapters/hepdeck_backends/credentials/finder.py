"""All of the user's credentials, as they are now."""

from collections.abc import Mapping
from pathlib import Path

from hepdeck_backends.credentials import bearer, kerberos, proxy, s3
from hepdeck_backends.credentials.credential import Credential, Kind
from hepdeck_model.tiers.bucket import BucketSettings

TITLES: dict[Kind, str] = {"x509": "X.509 proxy", "kerberos": "Kerberos ticket", "token": "Bearer token"}
"""Those that every cluster is given."""
DEFAULT_DIRECTORY = Path("/tmp")
"""Grid and Kerberos tools pay no heed to TMPDIR."""


class CredentialFinder:
    def __init__(self, environment: Mapping[str, str], bucket: BucketSettings | None = None) -> None:
        """S3 keys are looked for only if there is a bucket."""
        self._bucket = bucket
        self._environment = dict(environment)
        self._tickets = kerberos.Tickets(self._environment, DEFAULT_DIRECTORY)

    def look(self) -> dict[Kind, Credential]:
        """Blocks. Kinds that the user does not have are left out."""
        found: dict[Kind, Credential | None] = {
            "x509": proxy.find(self._environment, DEFAULT_DIRECTORY),
            "kerberos": self._tickets.find(),
            "token": bearer.find(self._environment, DEFAULT_DIRECTORY),
            "s3": s3.find(self._environment, self._bucket) if self._bucket else None,
        }
        return {kind: credential for kind, credential in found.items() if credential}
