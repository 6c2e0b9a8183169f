"""The directory of each submitted run, in the user's state directory."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal

from pydantic import ValidationError

from hepdeck_model import home
from hepdeck_model.errors import InputError
from hepdeck_model.records import RunRecord
from hepdeck_model.shape import Shape, suggestion

_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_EXIT_SECONDS = 30
"""A driver holds the lock until it has exited, which is after it has recorded its run's end."""


class SubmittedState(Shape):
    version: Literal[1] = 1
    run: RunRecord


def names() -> list[str]:
    return sorted(path.parent.name for path in (home.state_directory() / "submitted").glob("*/state.json"))


def _has_taken(lock: IO[bytes], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class SubmittedRun:
    def __init__(self, name: str) -> None:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"A run's name has up to 100 letters, digits, dots, dashes and underscores, unlike {name!r}."
            )
        self.name = name
        self.path = home.state_directory() / "submitted" / name
        self.plan_file = self.path / "plan.pickle"
        self.results = self.path / "results"
        self.log = self.path / "driver.log"

    @contextmanager
    def claimed(self) -> Iterator[IO[bytes]]:
        """Lock the directory. The run counts as under way while any process has the yielded file open."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.path / "lock").open("ab") as lock:
            deadline = time.monotonic() + _EXIT_SECONDS
            while not _has_taken(lock, fcntl.LOCK_EX):
                is_recorded = self.name in names()
                if (is_recorded and self.record().state == "running") or time.monotonic() > deadline:
                    raise InputError(
                        f"The run {self.name!r} is under way. Wait for it, cancel it, or take another name."
                    )
                time.sleep(0.05)
            yield lock

    def record(self) -> RunRecord:
        """Return the run's record. One whose process has gone has failed."""
        is_under_way = self._is_locked()
        try:
            run = SubmittedState.model_validate_json((self.path / "state.json").read_bytes()).run
        except FileNotFoundError:
            raise InputError(f"No run has been submitted as {self.name!r}.{suggestion(self.name, names())}") from None
        except ValidationError:
            raise InputError(f"The run {self.name!r} is damaged, or of a newer hepdeck.") from None
        if run.state != "running" or is_under_way:
            return run
        return run.model_copy(update={"state": "failed", "error": f"Its process has ended. See {self.log}."})

    def note(self, run: RunRecord) -> None:
        draft = self.path / f"state.{os.getpid()}.draft"
        draft.write_text(SubmittedState(run=run).model_dump_json(), encoding="utf-8")
        draft.replace(self.path / "state.json")

    def remove(self) -> None:
        with self.claimed():
            shutil.rmtree(self.path, ignore_errors=True)

    def _is_locked(self) -> bool:
        with suppress(FileNotFoundError), (self.path / "lock").open("rb") as lock:
            return not _has_taken(lock, fcntl.LOCK_SH)
        return False
