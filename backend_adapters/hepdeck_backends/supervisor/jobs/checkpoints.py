"""Keeps a copy of each partial result on the supervisor's disk, so that a lost worker costs only its task in hand.

Dask runs a task again when its result is lost. The task then finds its checkpoint, and returns that.
"""

import asyncio
import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from distributed import Scheduler

from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_backends.transport import dask_settings
from hepdeck_cache.disk.reserve import Space

logger = logging.getLogger(__name__)

# Up to this size, a checkpoint stays in memory: there are few at a time, since a merge's replaces those of its inputs.
_SMALL_BYTES = 1 << 16


class Checkpoints:
    def __init__(self, scheduler: Scheduler, monitor: ClusterMonitor, directory: Path) -> None:
        self._scheduler = scheduler
        self._monitor = monitor
        self._directory = directory
        self._runs: dict[str, dict[str, bytes | Path]] = {}
        scheduler.handlers.update(hepdeck_checkpoint=self._save, hepdeck_restore=self._restore)

    async def _save(
        self, run: str, key: Sequence[str], task: str, inputs: Sequence[str], record: str, result: bytes
    ) -> None:
        """Keep a task's result, and publish its record in the same step, so that a crash cannot part the two."""
        kept = bytes(result) if len(result) <= _SMALL_BYTES else await asyncio.to_thread(self._write, result)
        if kept is not None and (state := self._scheduler.tasks.get(tuple(key))):
            state.annotations = {**(state.annotations or {}), dask_settings.CHECKPOINTED: True}
            checkpoints = self._runs.setdefault(run, {})
            for replaced in (task, *inputs):
                _remove(checkpoints.pop(replaced, None))
            checkpoints[task] = kept
        else:
            _remove(kept)
        self._scheduler.log_event(dask_settings.TASKS, record)

    def _write(self, result: bytes) -> Path | None:
        path = self._directory / f"checkpoint-{uuid.uuid4().hex}"
        try:
            if not Space.at(self._directory).shortfall(len(result)):
                path.write_bytes(result)
                return path
        except OSError as error:
            logger.warning("Cannot write a checkpoint: %s", error)
            _remove(path)
        return None

    async def _restore(self, run: str, task: str) -> bytes | None:
        """Return a task's result, or None if only the merge that took it has a checkpoint."""
        kept = self._runs.get(run, {}).get(task)
        if isinstance(kept, Path):
            with suppress(FileNotFoundError):
                return await asyncio.to_thread(kept.read_bytes)
            return None
        return kept

    def drop_ended_runs(self) -> None:
        for run in self._runs.keys() - self._monitor.runs.keys():
            for kept in self._runs.pop(run).values():
                _remove(kept)


def _remove(kept: bytes | Path | None) -> None:
    if isinstance(kept, Path):
        kept.unlink(missing_ok=True)
