"""Carries out the steps of jobs on one tier. Each can be done twice without harm."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from hepdeck_cache import spec
from hepdeck_model.contents import CachedFile
from hepdeck_model.errors import CacheError, Error
from hepdeck_model.facility.origins import AllowedOrigin
from hepdeck_server.facility.agent.link import Link
from hepdeck_server.facility.agent.reading import Warmer
from hepdeck_server.facility.agent.watching import Watcher
from hepdeck_server.facility.agents.messages import MAX_NOTE, Offer, Order, Outcome, Outcomes, Standing, Work

_ASK_SECONDS = 1


class Worker:
    def __init__(self, link: Link, watcher: Watcher, origins: list[AllowedOrigin]) -> None:
        self._link = link
        self._watcher = watcher
        self._tier = watcher.served.tier
        self._warmer = Warmer(watcher.served.cache, origins)

    async def turn(self) -> None:
        await self._watcher.is_known.wait()
        path = f"/tiers/{self._watcher.id}/work"
        if not (work := (await self._link.get(path, Offer)).work):
            await asyncio.to_thread(self._warmer.rest)
            return
        doing = asyncio.ensure_future(self._carry_out(work))
        while not (await asyncio.wait([doing], timeout=_ASK_SECONDS))[0]:
            with suppress(Error):
                if not (await self._link.post(path, Outcomes(job=work.job, outcomes=[]), Standing)).is_running:
                    self._warmer.interrupt()
        await self._link.post(path, Outcomes(job=work.job, outcomes=doing.result()), Standing)

    async def _carry_out(self, work: Work) -> list[Outcome]:
        """The app has the files' new state before it hears of the outcomes."""
        outcomes = await asyncio.to_thread(lambda: [self._attempt(work, order) for order in work.orders])
        if work.kind in ("scan", "watermarks"):
            if (problem := await self._watcher.scan()) and work.kind == "scan":
                return [Outcome(step=order.step, state="failed", note=problem[:MAX_NOTE]) for order in work.orders]
        elif work.kind != "verify":
            await self._watcher.send(*await asyncio.to_thread(self._look_again, work.orders))
        return outcomes

    def _look_again(self, orders: list[Order]) -> tuple[list[CachedFile], list[str]]:
        files, gone = [], []
        for order in orders:
            with suppress(CacheError):
                if file := self._tier.file(order.url):
                    files.append(file)
                elif order.key:
                    gone.append(order.key)
        return files, gone

    def _attempt(self, work: Work, order: Order) -> Outcome:
        try:
            return self._step(work, order)
        except Exception as error:  # or the same step would end every agent that is offered it
            why = str(error) if isinstance(error, Error) else repr(error)
            return Outcome(step=order.step, state="failed", note=why[:MAX_NOTE])

    def _step(self, work: Work, order: Order) -> Outcome:
        size = 0
        match work.kind:
            case "evict" | "verify":
                return self._on_file(work, order)
            case "pin":
                self._tier.pin(order.url)
            case "unpin":
                self._tier.unpin(order.url)
            case "warm":
                if (fetched := self._warmer.warm(order.url, work.columns, order.tree)) is None:
                    return Outcome(step=order.step, state="skipped", note="The job was cancelled.")
                size = fetched
            case "watermarks" if work.watermarks:
                size = self._set_watermarks(*work.watermarks)
        return Outcome(step=order.step, state="done", bytes=size)

    def _on_file(self, work: Work, order: Order) -> Outcome:
        """By what the cache says now, which may be newer than the draft."""
        file = self._tier.file(order.url)
        if not file or file.key != order.key:
            return Outcome(step=order.step, state="skipped", note="It is no longer cached.")
        if work.kind == "verify":
            verdict = self._tier.verify(file)
            state = "failed" if verdict.problem else "done"
            return Outcome(step=order.step, state=state, bytes=verdict.bytes_checked, note=verdict.problem)
        if file.pinned and not work.pinned_too:
            return Outcome(step=order.step, state="skipped", note="It has been pinned meanwhile.")
        self._tier.evict(file)
        return Outcome(step=order.step, state="done", bytes=file.bytes_cached)

    def _set_watermarks(self, high: int, low: int) -> int:
        """Gives the bytes freed."""
        cache, before = self._watcher.served.cache, self._tier.usage().bytes_used or 0
        if cache.other:
            sizes = {"limit": f"{high}B", "low_watermark": f"{low}B"}
            spec.prepare(replace(cache, other=cache.other.model_copy(update=sizes)))
        else:
            spec.prepare(replace(cache, limit=high, low_watermark=low))
        after = self._tier.usage()
        if after.limit != high:
            raise CacheError("The cache has not stored the new watermarks. The agent may lack the right to write it.")
        return max(0, before - (after.bytes_used or 0))
