"""Waiting for a coroutine, or for a call that may hang, from ordinary code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


def blocking[T](call: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end. It gets a thread, since a notebook kernel's own has a running event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, call).result()


def within[T](seconds: float, call: Callable[[], T]) -> T:
    """Return what `call` does, or raise a TimeoutError. The call then goes on, but delays no exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
