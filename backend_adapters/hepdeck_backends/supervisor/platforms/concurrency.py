"""Gives each task a seat in turn, so that a platform never has more tasks than room."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from hepdeck_backends.adapters.platforms.platform import Seat


class Seats:
    def __init__(self) -> None:
        self.ready: dict[str, Seat] = {}
        self.last_used: dict[str, float] = {}
        self._taken: set[str] = set()
        self._waiting: deque[tuple[Sequence[str], asyncio.Future[Seat]]] = deque()

    def add(self, seat: Seat) -> None:
        self.ready[seat.name] = seat
        self.last_used[seat.name] = time.monotonic()
        self._deal()

    def remove(self, name: str) -> None:
        """A task that has it goes on."""
        self.ready.pop(name, None)
        self._deal()

    @asynccontextmanager
    async def taken(self, preferred: Sequence[str] = (), *, is_urgent: bool = False) -> AsyncIterator[Seat]:
        """One of `preferred`, unless they are all gone."""
        turn: asyncio.Future[Seat] = asyncio.get_running_loop().create_future()
        self._waiting.insert(0 if is_urgent else len(self._waiting), (preferred, turn))
        self._deal()
        seat = await turn
        try:
            yield seat
        finally:
            self._taken.remove(seat.name)
            self.last_used[seat.name] = time.monotonic()
            self._deal()

    def _deal(self) -> None:
        free = {name: seat for name, seat in self.ready.items() if name not in self._taken}
        passed_over = []
        while free and self._waiting:
            preferred, turn = waiter = self._waiting.popleft()
            choices = [name for name in preferred if name in self.ready] or free
            if (name := next((name for name in choices if name in free), None)) is None:
                passed_over.append(waiter)
            elif not turn.cancelled():
                self._taken.add(name)
                turn.set_result(free.pop(name))
        self._waiting.extendleft(reversed(passed_over))
