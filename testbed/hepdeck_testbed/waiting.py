"""Waits in tests."""

import time
from collections.abc import Callable


def until[T](condition: Callable[[], T], seconds: float = 120) -> T:
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain."
        time.sleep(0.05)
    return value
