"""Sends the user's credentials to the workers."""

from distributed import Client

from hepdeck_model.clusters import CredentialStatus

VARIABLES = ("X509_USER_PROXY", "KRB5CCNAME", "BEARER_TOKEN_FILE")
"""Runners get these from their worker's environment, and are renewed when one changes."""


class Courier:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.statuses: list[CredentialStatus] = []

    async def turn(self) -> None:
        """Called before any job is submitted, and then every second."""

    async def close(self) -> None:
        """Called before the workers go, or are detached from."""
