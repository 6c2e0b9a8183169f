"""Keeps the app's picture of one tier current, by sending what has changed since the last scan."""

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
from hepdeck_server.facility.agent.link import Link
from hepdeck_server.facility.agent.served import Served
from hepdeck_server.facility.agents.messages import MAX_CHANGES, MAX_NOTE, Changes, Keys, TierReceipt, TierReport

_HUNG_SECONDS = 120
# A large cache is scanned more rarely, so that scans take no more than this share of the time.
_BUSY_SHARE = 0.1


class Watcher:
    def __init__(self, link: Link, served: Served, scan_seconds: float) -> None:
        self.served = served
        self.id: int | None = None
        self.is_known = asyncio.Event()
        self._link = link
        self._scan_seconds = scan_seconds
        self._sent: dict[str, int | None] = {}
        """A hash of what the app has of each file, by its key."""
        self._turn = asyncio.Lock()
        self._next_scan = 0.0

    async def turn(self) -> None:
        if time.monotonic() >= self._next_scan:
            await self.scan()
        else:
            await self.report()
        await asyncio.sleep(self._scan_seconds)

    async def scan(self) -> str | None:
        """Gives what kept it from listing the files."""
        async with self._turn:
            began = time.monotonic()
            receipt, problem = await self.report()
            if problem:
                return problem
            if receipt.indexed != len(self._sent):
                await self._learn_keys()
            try:
                await self._send_all()
            except CacheError as error:
                return str(error)
            self._next_scan = began + (time.monotonic() - began) / _BUSY_SHARE
            return None

    async def report(self) -> tuple[TierReceipt, str | None]:
        looking = asyncio.ensure_future(asyncio.to_thread(self._look))
        while not (await asyncio.wait([looking], timeout=_HUNG_SECONDS))[0]:
            await self._link.post("/tiers", self._report(problem="It hangs."), TierReceipt)
        receipt = await self._link.post("/tiers", report := looking.result(), TierReceipt)
        self.id = receipt.id
        self.is_known.set()
        return receipt, report.problem

    def _look(self) -> TierReport:
        other, directory = self.served.cache.other, self.served.cache.directory
        if directory and not directory.is_dir():
            return self._report(problem=f"{directory} is not there: it is not mounted, or no cluster has made it yet.")
        try:
            if isinstance(other, XCacheSettings):
                server.origin(other.url)  # its directory can be read while it is down
            usage = self.served.tier.usage()
        except UnsupportedError as error:
            return self._report(remark=str(error))
        except CacheError as error:
            return self._report(problem=str(error)[:MAX_NOTE])
        if isinstance(other, XCacheSettings) and other.directory:
            with suppress(OSError):
                sized = usage.model_copy(update={"limit": shutil.disk_usage(other.directory).total})
                return self._report(
                    sized, remark="The capacity is that of its disk. Its own configuration has its watermarks."
                )
        return self._report(usage)

    def _report(self, usage: TierUsage | None = None, **said: str) -> TierReport:
        served = self.served
        about = {"cache": served.name, "kind": served.tier.kind, "location": served.tier.location}
        return TierReport.model_validate(about | said | {"abilities": served.abilities, "usage": usage})

    async def _learn_keys(self) -> None:
        keys: list[str] = []
        while page := (await self._link.get(f"/tiers/{self.id}/files", Keys, {"offset": len(keys)})).keys:
            keys += page
        self._sent = dict.fromkeys(keys)

    async def _send_all(self) -> None:
        unseen = set(self._sent)
        files = iter(await asyncio.to_thread(self.served.tier.files))
        while batch := await asyncio.to_thread(list, itertools.islice(files, MAX_CHANGES)):
            unseen.difference_update(file.key for file in batch)
            await self.send([file for file in batch if self._sent.get(file.key) != hash(file)], [])
        for keys in itertools.batched(unseen, MAX_CHANGES):
            await self.send([], keys)

    async def send(self, files: list[CachedFile], gone: Iterable[str]) -> None:
        changes = Changes(files=files, gone=list(gone))
        if changes.files or changes.gone:
            await self._link.post(f"/tiers/{self.id}/files", changes, Nothing)
        for key in changes.gone:
            self._sent.pop(key, None)
        self._sent.update({file.key: hash(file) for file in files})
