"""The records of past runs, one JSON file for each, under the user's state directory."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from hepdeck_model import home
from hepdeck_model.records import RunRecord, TaskRecord
from hepdeck_model.shape import Shape

KEPT = 1000


class StoredRun(Shape):
    version: Literal[1] = 1
    run: RunRecord
    tasks: list[TaskRecord]


def directory() -> Path:
    return home.state_directory() / "runs"


def save(stored: StoredRun) -> None:
    """Also removes the oldest records, beyond KEPT."""
    directory().mkdir(mode=0o700, exist_ok=True)
    started = datetime.fromtimestamp(stored.run.started, UTC)
    draft = directory() / f"{started:%Y%m%dT%H%M%S.%f}-{stored.run.id}.draft"
    draft.write_text(stored.model_dump_json(), encoding="utf-8")
    draft.replace(draft.with_suffix(".json"))
    for old in sorted(directory().glob("*.json"))[:-KEPT]:
        old.unlink(missing_ok=True)
