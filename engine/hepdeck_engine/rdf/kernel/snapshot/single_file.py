"""A Snapshot's output as one file, which the kernel joins from the chunks' pieces and renames once it is whole."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import ROOT

from hepdeck_engine.rdf.interpreter import cause, collected_errors, is_from_cpp, support
from hepdeck_engine.snapshot.pieces import HEAD_SIZE, Piece, check_layouts, filled, fingerprint
from hepdeck_engine.snapshot.storage import Status, hidden_name, locate, sync
from hepdeck_engine.snapshot.target import Target
from hepdeck_model.errors import InputError, RunError
from hepdeck_model.text.urls import redact


class SnapshotFile:
    """Serves all the Snapshots of one run to one file. The first one's mode decides about the old file."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._storage, self._path = locate(target.location)
        self._cleanup = ExitStack()
        self._draft = Path(target.draft_path)
        self._spool_path: Path | None = None
        self._is_begun = False
        self._updated: Status | None = None

    def check(self) -> Status | None:
        """Return the status of the old file. Raise if it must not be replaced."""
        target = self._target
        status = self._storage.status(self._path)
        if target.is_on_disk and not Path(self._path).parent.is_dir():
            raise InputError(f"Snapshot cannot write {self._path}: there is no folder {Path(self._path).parent}.")
        if status is None:
            return None
        if status.kind != "file":
            raise InputError(f"Snapshot cannot write {target.shown}: it is a {status.kind}.")
        if target.mode == "NEW":
            raise InputError(f"{target.shown} exists, and the Snapshot's mode is NEW.")
        if target.mode == "UPDATE" and target.is_on_disk and not os.access(self._path, os.W_OK):
            raise InputError(f"Snapshot cannot update {target.shown}: it is read-only.")
        if any(file.IsWritable() and target.covers(str(file.GetName())) for file in ROOT.gROOT.GetListOfFiles()):
            raise InputError(f"{target.shown} is open for writing. Close it before the Snapshot.")
        return status

    def check_name(self, target: Target) -> None:
        """Raise if `target` updates the old file, and may not replace an object that is in it."""
        if self._target.mode == "UPDATE" and self._storage.status(self._path):
            _check_name_is_free(target, target.location)

    def begin(self, earlier_tokens: Sequence[str] | None, *, resumes: bool) -> None:
        """Open the spool. This also proves, before any chunk runs, that the file can be written.

        It takes the place of an interrupted run's, and with `resumes` its pieces. None means that no run can resume.
        """
        directory = Path(self._path).parent
        if not self._target.is_on_disk:
            directory = Path(tempfile.gettempdir())
            self._draft = Path(
                self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hepdeck-snapshot-")), "draft.root"
            )
            self._draft.touch()
            self._storage.upload(self._draft, self._target.draft_path)
            self._storage.remove(self._target.draft_path)
        *earlier, own = (
            Path(hidden_name(f"{directory}/{Path(self._path).name}", f"{token}.pieces"))
            for token in (*(earlier_tokens or ()), self._target.token)
        )
        for old in filter(Path.exists, earlier):
            old.replace(own)
        for token in earlier_tokens or ():
            with suppress(OSError):
                self._storage.remove(hidden_name(self._path, token))
        flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | (0 if resumes else os.O_TRUNC)
        self._spool = self._cleanup.enter_context(os.fdopen(os.open(own, flags, 0o600), "r+b"))
        self._spool.seek(0, os.SEEK_END)
        self._spool_path = own
        if earlier_tokens is None:  # so that a killed kernel leaves nothing
            own.unlink()

    def holds(self, piece: Piece) -> bool:
        head = os.pread(self._spool.fileno(), min(HEAD_SIZE, piece.size), piece.offset)
        return fingerprint(head) == piece.fingerprint and piece.offset + piece.size <= self._spool.tell()

    def spool(self, piece: Piece) -> Piece:
        """Move the piece's content to disk."""
        offset = self._spool.tell()
        self._spool.write(piece.content)
        self._spool.flush()
        os.fdatasync(self._spool)
        return replace(piece, content=b"", offset=offset)

    def add(self, target: Target, pieces: Sequence[Piece], report: Callable[[], None]) -> None:
        """Write one Snapshot's TTree or RNTuple into the draft. `report` raises if the run is cancelled."""
        if not self._is_begun and target.mode == "UPDATE":
            self._updated = self.check()
            if self._updated:
                self._storage.download(self._path, self._draft)
        is_update = self._is_begun or self._updated is not None
        self._is_begun = True
        if is_update:
            _check_name_is_free(target, str(self._draft))
        fault = None
        with collected_errors() as errors:
            try:
                self._merge(target, pieces, "UPDATE" if is_update else "RECREATE", report)
            except Exception as error:
                if not is_from_cpp(error):
                    raise
                fault = cause(error)
        if fault or errors:
            raise RunError(" ".join([f"Snapshot cannot write {target.shown}:", *errors[:3], fault or ""]).strip())

    def prepare(self) -> None:
        """Bring the draft to the target's storage, still under a hidden name."""
        if self._target.is_on_disk:
            sync(self._draft)
        else:
            self._storage.upload(self._draft, self._target.draft_path)

    def publish(self) -> None:
        if self.check() != self._updated and self._target.mode == "UPDATE":
            raise RunError(f"{self._target.shown} has changed while the Snapshot was updating it. Run again.")
        self._storage.rename(self._target.draft_path, self._path)
        self._is_begun = False

    def close(self, *, keeps_pieces: bool) -> None:
        with suppress(OSError), self._cleanup:
            if self._spool_path and not keeps_pieces:
                self._spool_path.unlink(missing_ok=True)
            if self._is_begun or self._target.is_on_disk:
                self._storage.remove(self._target.draft_path)

    def _merge(self, target: Target, pieces: Sequence[Piece], mode: str, report: Callable[[], None]) -> None:
        first, kept, spool = pieces[0], filled(pieces), self._spool.fileno()
        folder, _, name = target.name.rpartition("/")
        merger = support("snapshot.hxx").PieceMerger(str(self._draft), mode, first.compression, folder, name)
        try:
            if target.is_ntuple:
                # ROOT takes the fields from the first piece that it merges, and cannot merge one without entries.
                check_layouts([first, kept[0]], drops_extra_columns=False)
                for piece in kept:
                    merger.AddNTuple(spool, piece.offset, piece.size)
            else:
                columns = ROOT.std.vector["std::string"](list(first.layout))
                for piece in kept:
                    report()
                    merger.AddTree(spool, piece.offset, piece.size, columns)
            merger.Finish()
        finally:
            merger.__destruct__()  # a traceback would keep the draft open


def _check_name_is_free(target: Target, location: str) -> None:
    folder, _, name = target.name.rpartition("/")
    with collected_errors() as errors, ROOT.TDirectory.TContext():
        try:
            file = ROOT.TFile.Open(location, "READ_WITHOUT_GLOBALREGISTRATION")
        except OSError:
            file = None
        if file:
            directory = file.GetDirectory(folder) if folder else file
            is_taken = bool(directory and directory.GetKey(name))
            file.Close()
    if file is None:
        raise InputError(redact(f"Snapshot cannot update {target.location}. {' '.join(errors[:1])}".strip()))
    if is_taken and not target.overwrites:
        raise InputError(
            f"{target.shown} holds {target.name!r} already. To replace it, set fOverwriteIfExists in the options."
        )
