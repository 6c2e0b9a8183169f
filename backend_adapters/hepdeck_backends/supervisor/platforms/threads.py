"""Blocking calls to a platform, from the supervisor's loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from hepdeck_model.clusters import MAX_WORKERS


class Threads:
    """Gives each call a thread. asyncio's own pool would limit the number of tasks by this host's cores."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(2 * MAX_WORKERS, "platform")
        self._background: set[asyncio.Task[None]] = set()

    async def call[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._pool.submit(partial(function, *args, **kwargs)))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
