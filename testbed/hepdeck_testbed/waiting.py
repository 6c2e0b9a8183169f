"""Waits in tests and benchmarks."""

import time
from collections.abc import Callable

from hepdeck_testbed.errors import ServiceError


def until[T](condition: Callable[[], T | None], seconds: float = 180) -> T:
    """Call `condition` until it returns a true value, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise ServiceError(f"What was waited for did not happen in {seconds} s.")
        time.sleep(0.1)
    return found
