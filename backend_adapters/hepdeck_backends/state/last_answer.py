"""A server's last answer about a dataset, kept in the user's cache directory for when that server is down."""

import hashlib
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from hepdeck_model.shape import Shape


class LastAnswer[S: Shape]:
    """A copy that cannot be written or read counts as absent."""

    def __init__(self, folder: Path, question: str, shape: type[S]) -> None:
        self._path = folder / f"{hashlib.sha256(question.encode()).hexdigest()}.json"
        self._shape = shape

    def read(self) -> S | None:
        try:
            return self._shape.model_validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, answer: S) -> None:
        draft = self._path.with_name(f"{uuid.uuid4().hex}.draft")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_text(answer.model_dump_json(), encoding="utf-8")
            draft.replace(self._path)
        except OSError:
            with suppress(OSError):
                draft.unlink()

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()
