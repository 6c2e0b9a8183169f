"""The records of past runs, in the user's state directory. Tasks have their own files, so listing is quick."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from hepdeck_cache.disk.reserve import FOR_RESULTS, Space
from hepdeck_model import home
from hepdeck_model.records import RunRecord
from hepdeck_model.shape import Shape

KEPT = 1000

_TASKS = ".tasks.jsonl"


class StoredRun(Shape):
    version: Literal[1] = 1
    run: RunRecord


def directory() -> Path:
    return home.state_directory() / "runs"


def save(run: RunRecord, tasks: Iterable[str]) -> Path:
    """Store a run and its task records, given in JSON, remove the oldest runs beyond KEPT, and return its path.

    The tasks can take tens of megabytes, and are left out if they would use the disk's reserve.
    """
    directory().mkdir(mode=0o700, exist_ok=True)
    ended = datetime.fromtimestamp(run.started + run.seconds, UTC)
    draft = directory() / f"{ended:%Y%m%dT%H%M%S.%f}-{run.id}.draft"
    lines = "".join(f"{task}\n" for task in tasks).encode()
    if not Space.at(directory()).shortfall(len(lines), FOR_RESULTS):
        try:
            draft.with_suffix(_TASKS).write_bytes(lines)
        except OSError:  # the run's own record may still fit
            draft.with_suffix(_TASKS).unlink(missing_ok=True)
    draft.write_text(StoredRun(run=run).model_dump_json(), encoding="utf-8")
    path = draft.replace(draft.with_suffix(".json"))
    for old in map(directory().joinpath, _names()[KEPT:]):
        if any(read([old])):  # one of a newer version is not ours to remove
            remove(old)
    return path


def remove(path: Path) -> None:
    path.with_suffix(_TASKS).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def paths() -> list[Path]:
    """Return the paths of the stored runs, the most recently ended first."""
    return list(map(directory().joinpath, _names()))


def find(run: str) -> RunRecord | None:
    candidates = read(directory() / name for name in _names() if name.endswith(f"-{run}.json"))
    return next((each for each in candidates if each.id == run), None)


def _names() -> list[str]:
    """Every run waits for this, and a Path for each of a thousand files would take several milliseconds."""
    with suppress(FileNotFoundError):
        return sorted((name for name in os.listdir(directory()) if name.endswith(".json")), reverse=True)  # noqa: PTH208
    return []


def read(chosen: Iterable[Path]) -> Iterator[RunRecord]:
    """Yield the runs at these paths. Skips a record that is damaged, of a newer version, or just removed."""
    for path in chosen:
        with suppress(FileNotFoundError, ValidationError):
            yield StoredRun.model_validate_json(path.read_bytes()).run
