"""Tells the user on stderr what a wait is for."""

import re
import sys
import time

_PROGRESS_SECONDS = 30


class WaitNotices:
    """Prints each new reason at once. A reason in which only a size or a share changes is printed seldom."""

    def __init__(self) -> None:
        self._last = ""
        self._next_progress = 0.0

    def say(self, text: str) -> None:
        is_new = _without_progress(text) != _without_progress(self._last)
        if is_new or (text != self._last and time.monotonic() >= self._next_progress):
            print(f"hepdeck: {text}", file=sys.stderr)
            self._last, self._next_progress = text, time.monotonic() + _PROGRESS_SECONDS


def _without_progress(text: str) -> str:
    return re.sub(r"[\d.]+(%| [kMGT]?B| of )", "", text)
