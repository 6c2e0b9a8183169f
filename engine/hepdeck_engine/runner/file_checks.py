"""Asks origins for the present state of some files."""

import os
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from hepdeck_cache.file_state import FileState, state_of
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.tasks import CheckTask, Outcome

_THREADS = 16


def check(task: CheckTask, serve_chunks: Callable[[], Outcome] = Outcome) -> Outcome:
    """A file that cannot be checked gets no state. What is wrong with it will show when its chunk opens it."""
    states: list[FileState | None] = []
    note = None
    threads = ThreadPoolExecutor(_THREADS)
    try:
        found = threads.map(lambda file: state_of(file.url, file.replicas), task.files)
        served = serve_chunks() if task.chunks else Outcome()
        for url, state in zip((file.url for file in task.files), found, strict=True):
            if isinstance(state, str):
                error = ReadError(f"Cannot read {url}: {state}")
                # The file's chunk would wait just as long again for the same silent origin.
                if error.fault == "origin" and not (task.tolerates_outage or os.environ.get("HEPDECK_OFFLINE")):
                    raise error
                note = note or f"Nothing is reused of a file that cannot be checked, such as {url}: {state}"
            states.append(None if isinstance(state, str) else state)
    finally:
        threads.shutdown(cancel_futures=True)
    confirmed = tuple(
        outcome if chunk.state == states[chunk.position - task.position] else None
        for chunk, outcome in zip(task.chunks, served.batched, strict=False)
    )
    return Outcome(pickle.dumps(states), reuse_note=note or served.reuse_note, batched=confirmed)
