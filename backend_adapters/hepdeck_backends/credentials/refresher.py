"""The supervisor's side: watches the user's credentials, and sends each change to the workers."""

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

_PATIENCE = 5
_SEND_TIMEOUT = 60
_RETRY_SECONDS = 10


class Carrier(Protocol):
    async def carry(self, contents: Contents) -> str | None:
        """Give them to all workers, also to those that join later. Returns why it refuses to, if it does."""

    async def take_back(self) -> None: ...


class Courier:
    def __init__(self, carrier: Carrier, tier: TierSettings | None = None) -> None:
        """`tier` is the cluster's cache other than its journal."""
        self._carrier = carrier
        bucket = tier if isinstance(tier, BucketSettings) else None
        self._finder = CredentialFinder(os.environ, bucket)
        # Workers get these as files, which can be renewed.
        for variable in ("BEARER_TOKEN", *(access.SECRET_VARIABLES if bucket else ())):
            os.environ.pop(variable, None)
        self._round: asyncio.Task[None] | None = None
        self._found: Mapping[Kind, Credential] = {}
        self._good: dict[Kind, Credential] = {}
        self._sent: Contents | None = {}
        """None while that is in doubt."""
        self._obstacle: str | None = None
        self._next_try = 0.0

    @property
    def statuses(self) -> list[CredentialStatus]:
        return [
            CredentialStatus(
                kind=kind, expires=self._good.get(kind, found).expires, problem=found.problem or self._obstacle
            )
            for kind, found in self._found.items()
        ]

    async def turn(self) -> None:
        """Called before any job is submitted, and then every second. Only the first call waits for the sending."""
        is_first = self._round is None
        if self._round is None or self._round.done():
            self._round = asyncio.create_task(self._go_round())
        if is_first:
            await asyncio.wait([self._round], timeout=_PATIENCE)

    async def close(self) -> None:
        """Called before the workers go, or are detached from."""
        if self._round:
            self._round.cancel()
            await asyncio.wait([self._round])
        await self._carrier.take_back()

    async def _go_round(self) -> None:
        try:
            self._note(await asyncio.to_thread(self._finder.look))
            contents = {kind: credential.content for kind, credential in self._good.items()}
            if contents != self._sent and time.monotonic() >= self._next_try:
                self._obstacle = await asyncio.wait_for(self._send(contents), _SEND_TIMEOUT)
                self._next_try = time.monotonic() + _RETRY_SECONDS if self._obstacle else 0
        except Exception as error:
            # Not the error's own text, which may quote the message that was being sent.
            why = (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
            obstacle = f"It has not reached every worker: {why}."
            if obstacle != self._obstacle:
                logger.warning("Credentials have not reached every worker: %s", why)
            self._obstacle, self._next_try = obstacle, time.monotonic() + _RETRY_SECONDS

    def _note(self, found: Mapping[Kind, Credential]) -> None:
        """Tools renew in place. So one that is unreadable, or missing for a single look, is not yet withdrawn."""
        kept = {kind: good for kind, good in self._good.items() if kind in found or kind in self._found}
        self._good = kept | {kind: credential for kind, credential in found.items() if not credential.problem}
        self._found = found

    async def _send(self, contents: Contents) -> str | None:
        before, self._sent = self._sent, None
        refusal = await self._carrier.carry(contents)
        self._sent = before if refusal else contents
        return refusal
