"""Carries out the steps of jobs on one tier. Every step can be repeated without harm."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from hepdeck_cache import spec
from hepdeck_model.contents import CachedFile
from hepdeck_model.errors import CacheError, Error
from hepdeck_model.facility.origins import AllowedOrigin
from hepdeck_server.facility.agent.app_connection import AppConnection
from hepdeck_server.facility.agent.origin_reads import Warmer
from hepdeck_server.facility.agent.tier_scanner import TierScanner
from hepdeck_server.facility.agent_control.messages import (
    MAX_NOTE,
    AssignedStep,
    OutcomeReceipt,
    StepBatch,
    StepOutcome,
    StepOutcomes,
    WorkOffer,
)

_CANCEL_POLL_SECONDS = 1


class StepExecutor:
    def __init__(self, connection: AppConnection, scanner: TierScanner, origins: list[AllowedOrigin]) -> None:
        self._connection = connection
        self._scanner = scanner
        self._tier = scanner.managed.tier
        self._warmer = Warmer(scanner.managed.cache, origins)

    async def run_once(self) -> None:
        await self._scanner.is_registered.wait()
        path = f"/tiers/{self._scanner.id}/work"
        if not (work := (await self._connection.get(path, WorkOffer)).work):
            await asyncio.to_thread(self._warmer.release)
            return
        execution = asyncio.ensure_future(self._execute(work))
        while not (await asyncio.wait([execution], timeout=_CANCEL_POLL_SECONDS))[0]:
            with suppress(Error):
                receipt = await self._connection.post(path, StepOutcomes(job=work.job, outcomes=[]), OutcomeReceipt)
                if not receipt.is_running:
                    self._warmer.interrupt()
        await self._connection.post(path, StepOutcomes(job=work.job, outcomes=execution.result()), OutcomeReceipt)

    async def _execute(self, work: StepBatch) -> list[StepOutcome]:
        """Run a batch of steps. Send the files' new state to the app before returning the outcomes.

        A step that an unreachable tier has failed gets no outcome, and so waits for the tier.
        """
        # A pin or a warming would make the directory again, on the disk below its mount point.
        if await asyncio.to_thread(self._scanner.lacks_directory):
            await self._scanner.report()
            return []
        outcomes = await asyncio.to_thread(lambda: [self._try_step(work, order) for order in work.orders])
        if any(each.state == "failed" for each in outcomes) and (await self._scanner.report())[1]:
            return [each for each in outcomes if each.state == "done"]
        if work.kind in ("scan", "watermarks"):
            if (problem := await self._scanner.scan()) and work.kind == "scan":
                return [StepOutcome(step=order.step, state="failed", note=problem[:MAX_NOTE]) for order in work.orders]
        elif work.kind != "verify":
            await self._scanner.send(*await asyncio.to_thread(self._current_state, work.orders))
        return outcomes

    def _current_state(self, orders: list[AssignedStep]) -> tuple[list[CachedFile], list[str]]:
        """Return the steps' files that are still cached, and the keys of those that are gone."""
        files, gone = [], []
        for order in orders:
            with suppress(CacheError):
                if file := self._tier.file(order.url):
                    files.append(file)
                elif order.key:
                    gone.append(order.key)
        return files, gone

    def _try_step(self, work: StepBatch, order: AssignedStep) -> StepOutcome:
        try:
            return self._run_step(work, order)
        except Exception as error:  # otherwise the same step would crash every agent that is offered it
            why = str(error) if isinstance(error, Error) else repr(error)
            return StepOutcome(step=order.step, state="failed", note=why[:MAX_NOTE])

    def _run_step(self, work: StepBatch, order: AssignedStep) -> StepOutcome:
        size = 0
        match work.kind:
            case "evict" | "verify":
                return self._evict_or_verify(work, order)
            case "pin":
                self._tier.pin(order.url)
                listed = self._tier.file(order.url)
                return StepOutcome(step=order.step, state="done", listed_as=listed and listed.url)
            case "unpin":
                self._tier.unpin(order.url)
            case "warm":
                if (fetched := self._warmer.warm(order.url, work.columns, order.tree)) is None:
                    return StepOutcome(step=order.step, state="skipped", note="The job was cancelled.")
                size = fetched
            case "watermarks" if work.watermarks:
                size = self._set_watermarks(*work.watermarks)
        return StepOutcome(step=order.step, state="done", bytes=size)

    def _evict_or_verify(self, work: StepBatch, order: AssignedStep) -> StepOutcome:
        """Evict or verify one file, by its present state in the cache, which may be newer than the job's draft."""
        file = self._tier.file(order.url)
        if not file or file.key != order.key:
            return StepOutcome(step=order.step, state="skipped", note="It is no longer cached.")
        if work.kind == "verify":
            verdict = self._tier.verify(file)
            state = "failed" if verdict.problem else "done"
            return StepOutcome(step=order.step, state=state, bytes=verdict.bytes_checked, note=verdict.problem)
        if file.pinned and not work.pinned_too:
            return StepOutcome(step=order.step, state="skipped", note="It has been pinned meanwhile.")
        self._tier.evict(file)
        return StepOutcome(step=order.step, state="done", bytes=file.bytes_cached)

    def _set_watermarks(self, high: int, low: int) -> int:
        """Store new watermarks, and return the number of bytes that this freed."""
        cache, before = self._scanner.managed.cache, self._tier.usage().bytes_used or 0
        if cache.other:
            sizes = {"limit": f"{high}B", "low_watermark": f"{low}B"}
            spec.prepare(replace(cache, other=cache.other.model_copy(update=sizes)))
        else:
            spec.prepare(replace(cache, limit=high, low_watermark=low))
        after = self._tier.usage()
        if after.limit != high:
            raise CacheError("The cache has not stored the new watermarks. The agent may lack the right to write it.")
        return max(0, before - (after.bytes_used or 0))
