"""The supervisor's side: watches the user's credentials, and sends each change to the workers."""

import asyncio
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from distributed import Client

from hepdeck_backends.credentials.credential import Credential, Kind
from hepdeck_backends.credentials.delivery import Locker, Parcel, Recall, Wrapping
from hepdeck_backends.credentials.finder import Finder
from hepdeck_cache.bucket import access
from hepdeck_model.clusters import CredentialStatus
from hepdeck_model.tiers import TierSettings
from hepdeck_model.tiers.bucket import BucketSettings

logger = logging.getLogger(__name__)

_ENCRYPTED = ("tls://", "wss://", "gateway://")
_PATIENCE = 5
_SEND_TIMEOUT = 60
_RETRY_SECONDS = 10


class Courier:
    def __init__(self, client: Client, tier: TierSettings | None = None) -> None:
        """`tier` is the cluster's cache other than its journal."""
        self._client = client
        bucket = tier if isinstance(tier, BucketSettings) else None
        self._finder = Finder(os.environ, bucket)
        # Jobs would inherit them, and batch systems store a job's environment.
        for variable in ("BEARER_TOKEN", *(access.SECRET_VARIABLES if bucket else ())):
            os.environ.pop(variable, None)
        self._round: asyncio.Task[None] | None = None
        self._found: Mapping[Kind, Credential] = {}
        self._good: dict[Kind, Credential] = {}
        self._sent: Mapping[Kind, bytes] | None = {}
        """None while that is in doubt."""
        self._has_begun = False
        self._has_locker = False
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
        if self._has_begun and self._client.status == "running":
            for name in (Parcel.name, Locker.name):
                with suppress(Exception):
                    await asyncio.wait_for(self._client.unregister_worker_plugin(name), _PATIENCE)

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

    async def _send(self, contents: Mapping[Kind, bytes]) -> str | None:
        """Why it refuses to, if it does."""
        assert self._client.scheduler
        for address in (self._client.scheduler.address, *await self._client.nthreads()):
            if contents and not str(address).startswith(_ENCRYPTED):
                return f"It is not sent, because the connection to {address} is not encrypted. Use TLS."
        self._sent = None
        if not self._has_begun:
            self._has_begun = True
            with suppress(Exception):  # only the workers are sure to have hepdeck installed
                await self._client.register_plugin(Recall(self._client.id))
        if not self._has_locker:
            await self._client.register_plugin(Wrapping(Locker()))
            self._has_locker = True
        await self._client.register_plugin(Wrapping(Parcel(contents)))
        self._sent = contents
        return None
