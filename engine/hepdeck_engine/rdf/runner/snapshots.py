"""A runner's part in a Snapshot: writes one chunk's output, and sends it to the kernel or to the folder of parts."""

import pickle
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.dataset import EmptySource
from hepdeck_engine.rdf.interpreter import cause, support
from hepdeck_engine.snapshot.pieces import HEAD_SIZE, Piece, fingerprint
from hepdeck_engine.snapshot.storage import Disk, locate
from hepdeck_engine.snapshot.target import Target
from hepdeck_engine.tasks import ChunkTask, Step, url_of
from hepdeck_model.errors import RunError


def book(parent: Any, step: Step, _task: ChunkTask) -> Any:
    """Book a Snapshot to the runner's own directory, in the same event loop as the other actions."""
    (target, columns, options), _ = pickle.loads(step.arguments)
    options.fLazy, options.fMode, options.fOverwriteIfExists = True, "RECREATE", False
    if not isinstance(columns, str):
        columns = ROOT.std.vector["std::string"](columns)
    return parent.Snapshot(_name_in_piece(target), str(_scratch_file(step)), columns, options)


def take(_booked: Any, step: Step, task: ChunkTask) -> list[Piece]:
    """Return the partial result of a finished Snapshot."""
    (target, _, _), _ = pickle.loads(step.arguments)
    path = _scratch_file(step)
    try:
        info = support("snapshot.hxx").PieceInfo(str(path), _name_in_piece(target), target.is_ntuple)
        piece = Piece(
            task.position,
            url_of(task) or "the empty source",
            info.entries,
            dict(zip(map(str, info.columns), map(str, info.types), strict=True)),
            info.compression,
            path.stat().st_size,
            fingerprint(Disk().read(str(path), HEAD_SIZE)),
            is_of_checked_file=bool(task.state) or isinstance(task.source, EmptySource),
        )
        if target.keeps_parts:
            return [replace(piece, staged_path=_stage(path, target))]
        return [replace(piece, content=path.read_bytes())]
    except (TypeError, ROOT.std.exception) as error:
        raise RunError(f"Snapshot could not write in the worker's {path.parent}: {cause(error)}") from None
    finally:
        path.unlink(missing_ok=True)


def _scratch_file(step: Step) -> Path:
    return Path(f"hepdeck-snapshot-{step.id}.root").absolute()


def _name_in_piece(target: Target) -> str:
    """Return the name of the TTree or RNTuple in a piece. For a single file, the kernel adds the folders."""
    return target.name if target.keeps_parts else target.name.rpartition("/")[2]


def _stage(path: Path, target: Target) -> str:
    """Upload a piece to the staging folder, and return its path there.

    Each attempt has a name of its own, since a worker that was given up for lost may still be writing.
    """
    storage, _ = locate(target.location)
    staged_path = f"{target.draft_path}/{uuid.uuid4().hex}.partial"
    with target.explained():
        if storage.status(target.draft_path) is None:
            raise RunError(
                f"this worker does not see the kernel's {target.shown}. "
                "With parts=True, write to a shared filesystem or a root:// URL."
            )
        storage.upload(path, staged_path)
    return staged_path
