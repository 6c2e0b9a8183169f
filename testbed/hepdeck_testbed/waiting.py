"""Waits in tests and benchmarks."""

import time
from collections.abc import Callable

from hepdeck_testbed.errors import ServiceError


def until[T](look: Callable[[], T | None], seconds: float = 180) -> T:
    """The first thing that `look` finds."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise ServiceError(f"What was waited for did not happen in {seconds} s.")
        time.sleep(0.1)
    return found
