"""Keeps the app's index of one tier current, by sending what has changed since the last scan."""

import asyncio
import itertools
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress

from hepdeck_backends.facility_client.client import Nothing
from hepdeck_cache.xcache import server
from hepdeck_model.contents import CachedFile, TierUsage
from hepdeck_model.errors import CacheError, UnsupportedError
from hepdeck_model.tiers.xcache import XCacheSettings
from hepdeck_server.facility.agent.app_connection import AppConnection
from hepdeck_server.facility.agent.managed_tiers import ManagedTier
from hepdeck_server.facility.agent_control.messages import (
    MAX_CHANGES,
    MAX_NOTE,
    FileChanges,
    KeyPage,
    TierReceipt,
    TierReport,
)

_HUNG_SECONDS = 120
# A large cache is scanned more rarely, so that scans take no more than this share of the time.
_BUSY_SHARE = 0.1


class TierScanner:
    def __init__(self, connection: AppConnection, managed: ManagedTier, scan_seconds: float) -> None:
        self.managed = managed
        self.id: int | None = None
        self.is_registered = asyncio.Event()
        self._connection = connection
        self._scan_seconds = scan_seconds
        self._sent: dict[str, int | None] = {}
        """A hash of the state that the app has of each file, by key. None where only the key is known."""
        self._scan_lock = asyncio.Lock()
        self._next_scan = 0.0

    async def run_once(self) -> None:
        if time.monotonic() >= self._next_scan:
            await self.scan()
        else:
            await self.report()
        await asyncio.sleep(self._scan_seconds)

    async def scan(self) -> str | None:
        """Report the tier's usage and its changed files. Return an error message if the files cannot be listed."""
        async with self._scan_lock:
            began = time.monotonic()
            receipt, problem = await self.report()
            if problem:
                return problem
            if receipt.indexed != len(self._sent):
                await self._fetch_keys()
            try:
                await self._send_changes()
            except CacheError as error:
                return str(error)
            ending = FileChanges(scan_seconds=time.monotonic() - began)
            await self._connection.post(f"/tiers/{self.id}/files", ending, Nothing)
            self._next_scan = began + (time.monotonic() - began) / _BUSY_SHARE
            return None

    async def report(self) -> tuple[TierReceipt, str | None]:
        """Report the tier's usage. Return the app's receipt, and an error message if the tier is unreachable."""
        inspection = asyncio.ensure_future(asyncio.to_thread(self._inspect))
        while not (await asyncio.wait([inspection], timeout=_HUNG_SECONDS))[0]:
            await self._connection.post("/tiers", self._make_report(problem="It hangs."), TierReceipt)
        receipt = await self._connection.post("/tiers", report := inspection.result(), TierReceipt)
        self.id = receipt.id
        self.is_registered.set()
        return receipt, report.problem

    def lacks_directory(self) -> bool:
        directory = self.managed.cache.directory
        return bool(directory and not directory.is_dir())

    def _inspect(self) -> TierReport:
        other, directory = self.managed.cache.other, self.managed.cache.directory
        if self.lacks_directory():
            return self._make_report(
                problem=f"{directory} is not there: it is not mounted, or no cluster has made it yet."
            )
        try:
            if isinstance(other, XCacheSettings):
                server.origin(other.url)  # ask the server, since its directory is readable even while it is down
            usage = self.managed.tier.usage()
        except UnsupportedError as error:
            return self._make_report(remark=str(error))
        except CacheError as error:
            return self._make_report(problem=str(error)[:MAX_NOTE])
        if isinstance(other, XCacheSettings) and other.directory:
            with suppress(OSError):
                sized = usage.model_copy(update={"limit": shutil.disk_usage(other.directory).total})
                return self._make_report(
                    sized, remark="The capacity is that of its disk. Its own configuration has its watermarks."
                )
        return self._make_report(usage)

    def _make_report(self, usage: TierUsage | None = None, **messages: str) -> TierReport:
        managed = self.managed
        about = {"cache": managed.name, "kind": managed.tier.kind, "location": managed.tier.location}
        return TierReport.model_validate(about | messages | {"abilities": managed.abilities, "usage": usage})

    async def _fetch_keys(self) -> None:
        keys: list[str] = []
        while page := (await self._connection.get(f"/tiers/{self.id}/files", KeyPage, {"offset": len(keys)})).keys:
            keys += page
        self._sent = dict.fromkeys(keys)

    async def _send_changes(self) -> None:
        unseen = set(self._sent)
        files = iter(await asyncio.to_thread(self.managed.tier.files))
        while batch := await asyncio.to_thread(list, itertools.islice(files, MAX_CHANGES)):
            unseen.difference_update(file.key for file in batch)
            await self.send([file for file in batch if self._sent.get(file.key) != hash(file)], [])
        for keys in itertools.batched(unseen, MAX_CHANGES):
            await self.send([], keys)

    async def send(self, files: list[CachedFile], gone: Iterable[str]) -> None:
        changes = FileChanges(files=files, gone=list(gone))
        if changes.files or changes.gone:
            await self._connection.post(f"/tiers/{self.id}/files", changes, Nothing)
        for key in changes.gone:
            self._sent.pop(key, None)
        self._sent.update({file.key: hash(file) for file in files})
