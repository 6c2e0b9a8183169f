"""The agents' long polls. The app cannot connect to an agent, so it sends work and requests as answers to these."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hepdeck_model.errors import CacheError
from hepdeck_server.facility.agent_control.messages import (
    LONG_POLL_SECONDS,
    ColumnMapReply,
    ColumnMapRequest,
    MappedFile,
)

_REPLY_SECONDS = 60


class AgentLongPolls:
    def __init__(self, scan_seconds: float) -> None:
        self._wait = min(scan_seconds, LONG_POLL_SECONDS)
        self._began = time.monotonic()
        self._last_poll: dict[str, float] = {}
        self._wakeups: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._pending: dict[str, tuple[str, ColumnMapRequest, asyncio.Future[ColumnMapReply]]] = {}
        self._handed_out: set[str] = set()

    def is_silent(self, agent: str) -> bool:
        return time.monotonic() - self._last_poll.get(agent, self._began) > 2 * self._wait + 5

    def wake(self, agent: str) -> None:
        self._wakeups.pop(agent, asyncio.Event()).set()

    async def long_poll[T](self, agent: str, check: Callable[[], Awaitable[T]]) -> T:
        """Return the result of `check`. If that is empty, wait for `wake` or the poll's timeout, and check again."""
        self._last_poll[agent] = time.monotonic()
        wakeup = self._wakeups[agent]
        if found := await check():
            return found
        with suppress(TimeoutError):
            await asyncio.wait_for(wakeup.wait(), self._wait)
        return await check()

    async def request_column_map(self, agent: str, tier: int, url: str, tree: str | None) -> MappedFile:
        if self.is_silent(agent):
            raise CacheError("The agent of this cache is silent.")
        request = ColumnMapRequest(id=uuid.uuid4().hex, tier=tier, url=url, tree=tree)
        future: asyncio.Future[ColumnMapReply] = asyncio.Future()
        self._pending[request.id] = (agent, request, future)
        self.wake(agent)
        try:
            reply = await asyncio.wait_for(future, _REPLY_SECONDS)
        except TimeoutError:
            raise CacheError(f"The agent of this cache has not answered in {_REPLY_SECONDS} s.") from None
        finally:
            del self._pending[request.id]
            self._handed_out.discard(request.id)
        if not reply.mapped:
            raise CacheError(reply.error or "The agent of this cache gave no map.")
        return reply.mapped

    def take_requests(self, agent: str) -> list[ColumnMapRequest]:
        new = [
            each
            for addressee, each, _ in self._pending.values()
            if addressee == agent and each.id not in self._handed_out
        ]
        self._handed_out.update(each.id for each in new)
        return new

    def receive_reply(self, agent: str, reply: ColumnMapReply) -> None:
        addressee, _, future = self._pending.get(reply.id, (None, None, None))
        if addressee == agent and future and not future.done():
            future.set_result(reply)
