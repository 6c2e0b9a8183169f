"""A Snapshot's output as a folder of parts, with a manifest that proves which files hepdeck wrote."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from hepdeck_engine.snapshot.pieces import HEAD_SIZE, Piece, filled, fingerprint
from hepdeck_engine.snapshot.storage import hidden_name, locate
from hepdeck_engine.snapshot.target import Target
from hepdeck_model.errors import InputError, RunError

MANIFEST = "manifest.json"


class Part(BaseModel):
    file: str
    entries: int
    size: int
    head_sha256: str


class Manifest(BaseModel):
    format: Literal["hepdeck-snapshot"]
    version: Literal[1]
    name: str
    parts: list[Part]


class PartsFolder:
    """Workers write into a hidden staging folder. The parts take the target's name together, in one rename."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._storage, self._path = locate(target.location)
        self._staging = target.draft_path
        self._whole = f"{self._staging}/whole"
        self._parts: list[Part] = []

    def check(self) -> list[str] | None:
        """Return the names in the old folder, if there is one. Raise unless hepdeck wrote them all."""
        storage, shown = self._storage, self._target.shown
        status = storage.status(self._path)
        if status is None:
            return None
        if self._target.mode == "NEW":
            raise InputError(f"{shown} exists, and the Snapshot's mode is NEW.")
        if status.kind != "folder":
            raise InputError(f"{shown} is a {status.kind}, and parts=True writes a folder. Choose another name.")
        names = storage.names(self._path)
        proven = self._proven(names)
        if unknown := [name for name in names if name not in proven]:
            raise InputError(
                f"{shown} holds {unknown[0]}, which no Snapshot wrote or which has changed since. "
                "Move it away, or choose another folder."
            )
        return names

    def begin(self, earlier_tokens: Sequence[str] | None, *, resumes: bool) -> None:
        """Make the staging folder. It takes the place of an interrupted run's, and with `resumes` its pieces."""
        for old in (hidden_name(self._path, token) for token in earlier_tokens or ()):
            if self._storage.status(old) and old != self._staging:
                self._remove(self._staging)
                self._storage.rename(old, self._staging)
        self._remove(self._whole)
        if not resumes:
            self._remove(self._staging)
        if not self._storage.status(self._staging):
            self._storage.make_folder(self._staging)

    def holds(self, piece: Piece) -> bool:
        status = self._storage.status(self._staged(piece))
        return bool(status and status.size == piece.size)

    def _staged(self, piece: Piece) -> str:
        return f"{self._staging}/{piece.staged_path.rpartition('/')[2]}"

    def prepare(self, pieces: Sequence[Piece]) -> None:
        """Gather the parts and their manifest, still under a hidden name."""
        storage, kept = self._storage, filled(pieces)
        storage.make_folder(self._whole)
        digits = max(5, len(str(len(kept) - 1)))
        for number, piece in enumerate(kept):
            if not self.holds(piece):
                raise RunError(f"Snapshot: the part for {piece.source} has not arrived whole in {self._target.shown}.")
            # With the token, whoever still has the names or handles of older parts cannot mix them with these.
            name = f"part_{number:0{digits}}_{self._target.token}.root"
            storage.rename(self._staged(piece), f"{self._whole}/{name}")
            self._parts.append(Part(file=name, entries=piece.entries, size=piece.size, head_sha256=piece.fingerprint))
        manifest = Manifest(format="hepdeck-snapshot", version=1, name=self._target.name, parts=self._parts)
        with tempfile.TemporaryDirectory() as directory:
            local = Path(directory, MANIFEST)
            local.write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
            storage.upload(local, f"{self._whole}/{MANIFEST}")

    def publish(self) -> None:
        storage, old_names = self._storage, self.check()
        if old_names is None:
            storage.rename(self._whole, self._path)
            return
        aside = f"{self._path}.replaced-{self._target.token}"
        storage.rename(self._path, aside)
        try:
            storage.rename(self._whole, self._path)
        except BaseException:
            storage.rename(aside, self._path)
            raise
        # The new output is in place, so a failure here only leaves the old one beside it.
        with suppress(OSError):
            for name in sorted(old_names, key=MANIFEST.__eq__):
                storage.remove(f"{aside}/{name}")
            storage.remove_folder(aside)

    def files(self) -> list[str]:
        return [self._storage.url(f"{self._path}/{part.file}") for part in self._parts]

    def close(self, *, keeps_pieces: bool) -> None:
        """Remove the staging folder, with the output of skipped files and of attempts that did not count."""
        self._remove(self._whole)
        if not keeps_pieces:
            self._remove(self._staging)

    def _remove(self, folder: str) -> None:
        with suppress(OSError):
            if folder == self._staging:
                self._remove(self._whole)
            for name in self._storage.names(folder):
                self._storage.remove(f"{folder}/{name}")
            self._storage.remove_folder(folder)

    def _proven(self, names: list[str]) -> set[str]:
        storage, manifest_path = self._storage, f"{self._path}/{MANIFEST}"
        status = storage.status(manifest_path)
        if not status or status.kind != "file":
            return set()
        try:
            manifest = Manifest.model_validate_json(storage.read(manifest_path, status.size))
        except ValidationError:
            return set()
        present = set(names)
        return {MANIFEST, *(part.file for part in manifest.parts if part.file in present and self._is_unchanged(part))}

    def _is_unchanged(self, part: Part) -> bool:
        path = f"{self._path}/{part.file}"
        status = self._storage.status(path)
        if not status or (status.kind, status.size) != ("file", part.size):
            return False
        return fingerprint(self._storage.read(path, HEAD_SIZE)) == part.head_sha256
