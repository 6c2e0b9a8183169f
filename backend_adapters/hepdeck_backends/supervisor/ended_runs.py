"""Stores the records of runs that have ended. Of an interactive view's runs, it keeps only the latest."""

import asyncio
import logging
from collections.abc import Iterable
from pathlib import Path

from hepdeck_backends.state import run_store
from hepdeck_model.records import RunRecord

logger = logging.getLogger(__name__)

SERIES_PAUSE = 1.0
"""A run of a series is stored once no other has followed it for this many seconds."""


class EndedRuns:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[asyncio.TimerHandle, RunRecord, Iterable[str]]] = {}
        self._stored: dict[str, Path] = {}

    def add(self, run: RunRecord, tasks: Iterable[str]) -> None:
        if not run.series:
            self._store(run, tasks)
        elif not run.is_superseded:
            if earlier := self._waiting.get(run.series):
                earlier[0].cancel()
            timer = asyncio.get_running_loop().call_later(SERIES_PAUSE, self._store_latest, run.series)
            self._waiting[run.series] = (timer, run, tasks)

    def flush(self) -> None:
        for series in list(self._waiting):
            self._store_latest(series)

    def _store_latest(self, series: str) -> None:
        timer, run, tasks = self._waiting.pop(series)
        timer.cancel()
        self._store(run, tasks)

    def _store(self, run: RunRecord, tasks: Iterable[str]) -> None:
        try:
            path = run_store.save(run, tasks)
            if run.series:
                earlier, self._stored[run.series] = self._stored.get(run.series), path
                if earlier:
                    run_store.remove(earlier)
        except OSError as error:
            logger.warning("Cannot store the record of run %s: %s", run.id, error)
