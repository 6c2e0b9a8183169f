"""Runs in the supervisor: watches the user's credentials, and sends each change to the workers."""

import asyncio
import logging
import os
import time
from collections.abc import Mapping
from typing import Protocol

from hepdeck_backends.credentials.credential import Credential, Kind
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.credentials.finder import CredentialFinder
from hepdeck_cache.bucket import access
from hepdeck_model.clusters import CredentialStatus
from hepdeck_model.tiers import TierSettings
from hepdeck_model.tiers.bucket import BucketSettings

logger = logging.getLogger(__name__)

_FIRST_SEND_TIMEOUT = 5
_SEND_TIMEOUT = 60
_RETRY_SECONDS = 10


class CredentialSender(Protocol):
    async def send(self, contents: Contents) -> str | None:
        """Send the credentials to all workers, also to those that join later. Return the reason if it refuses."""

    async def withdraw(self) -> None: ...


class CredentialRefresher:
    def __init__(self, sender: CredentialSender, tier: TierSettings | None = None) -> None:
        """`tier` is the cluster's cache other than its journal."""
        self._sender = sender
        bucket = tier if isinstance(tier, BucketSettings) else None
        self._finder = CredentialFinder(os.environ, bucket)
        # Workers get these as files, which can be renewed.
        for variable in ("BEARER_TOKEN", *(access.SECRET_VARIABLES if bucket else ())):
            os.environ.pop(variable, None)
        self._refreshing: asyncio.Task[None] | None = None
        self._found: Mapping[Kind, Credential] = {}
        self._usable: dict[Kind, Credential] = {}
        self._sent: Contents | None = {}
        """The credentials that the workers have, or None while that is unknown."""
        self._send_problem: str | None = None
        self._next_try = 0.0

    @property
    def statuses(self) -> list[CredentialStatus]:
        return [
            CredentialStatus(
                kind=kind, expires=self._usable.get(kind, found).expires, problem=found.problem or self._send_problem
            )
            for kind, found in self._found.items()
        ]

    async def tick(self) -> None:
        """Start a refresh. Called before any job is submitted, and then every second. Only the first call waits."""
        is_first = self._refreshing is None
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        if is_first:
            await asyncio.wait([self._refreshing], timeout=_FIRST_SEND_TIMEOUT)

    async def close(self) -> None:
        """Withdraw the credentials. Called before the supervisor ends its workers, or detaches from them."""
        if self._refreshing:
            self._refreshing.cancel()
            await asyncio.wait([self._refreshing])
        await self._sender.withdraw()

    async def _refresh(self) -> None:
        try:
            self._note(await asyncio.to_thread(self._finder.look))
            contents = {kind: credential.content for kind, credential in self._usable.items()}
            if contents != self._sent and time.monotonic() >= self._next_try:
                self._send_problem = await asyncio.wait_for(self._send(contents), _SEND_TIMEOUT)
                self._next_try = time.monotonic() + _RETRY_SECONDS if self._send_problem else 0
        except Exception as error:
            # Avoid the error's own text, which may quote the credentials that were being sent.
            why = (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
            problem = f"It has not reached every worker: {why}."
            if problem != self._send_problem:
                logger.warning("Credentials have not reached every worker: %s", why)
            self._send_problem, self._next_try = problem, time.monotonic() + _RETRY_SECONDS

    def _note(self, found: Mapping[Kind, Credential]) -> None:
        """Keep a credential's last usable copy while it is unreadable or briefly missing: tools renew it in place."""
        kept = {kind: usable for kind, usable in self._usable.items() if kind in found or kind in self._found}
        self._usable = kept | {kind: credential for kind, credential in found.items() if not credential.problem}
        self._found = found

    async def _send(self, contents: Contents) -> str | None:
        before, self._sent = self._sent, None
        refusal = await self._sender.send(contents)
        self._sent = before if refusal else contents
        return refusal
