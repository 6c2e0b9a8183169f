"""Gives tasks their concurrency slots in order, so that a platform never has more tasks than capacity."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from hepdeck_backends.adapters.platforms.platform import ConcurrencySlot


class SlotAllocator:
    def __init__(self) -> None:
        self.ready: dict[str, ConcurrencySlot] = {}
        self.last_used: dict[str, float] = {}
        self._taken: set[str] = set()
        self._waiting: deque[tuple[Sequence[str], asyncio.Future[ConcurrencySlot]]] = deque()

    def add(self, slot: ConcurrencySlot) -> None:
        self.ready[slot.name] = slot
        self.last_used[slot.name] = time.monotonic()
        self._assign()

    def remove(self, name: str) -> None:
        """Stop handing out a slot. A task that holds it keeps running."""
        self.ready.pop(name, None)
        self._assign()

    @asynccontextmanager
    async def acquire(
        self, preferred: Sequence[str] = (), *, is_urgent: bool = False
    ) -> AsyncIterator[ConcurrencySlot]:
        """Wait for one of the `preferred` slots, or for any slot if none of those exists."""
        granted: asyncio.Future[ConcurrencySlot] = asyncio.get_running_loop().create_future()
        self._waiting.insert(0 if is_urgent else len(self._waiting), (preferred, granted))
        self._assign()
        slot = await granted
        try:
            yield slot
        finally:
            self._taken.remove(slot.name)
            self.last_used[slot.name] = time.monotonic()
            self._assign()

    def _assign(self) -> None:
        free = {name: slot for name, slot in self.ready.items() if name not in self._taken}
        passed_over = []
        while free and self._waiting:
            preferred, granted = waiter = self._waiting.popleft()
            choices = [name for name in preferred if name in self.ready] or free
            if (name := next((name for name in choices if name in free), None)) is None:
                passed_over.append(waiter)
            elif not granted.cancelled():
                self._taken.add(name)
                granted.set_result(free.pop(name))
        self._waiting.extendleft(reversed(passed_over))
