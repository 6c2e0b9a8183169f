"""One chunk's output, and the rule that gives the outputs of all chunks one layout."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hepdeck_model.errors import RunError

HEAD_SIZE = 1024
"""A ROOT file's first bytes hold its UUID, its length, the time of its last change, and where its keys are."""


@dataclass(frozen=True)
class Piece:
    """One chunk's output, which is a whole ROOT file. A Snapshot's partial result lists pieces in dataset order."""

    position: int
    """The position of the chunk's source in the dataset."""
    source: str
    """The URL of the chunk's input, redacted for display."""
    entries: int
    layout: Mapping[str, str]
    """The type of each top-level branch or field."""
    compression: int
    size: int
    fingerprint: str
    content: bytes = b""
    """The piece's bytes, on their way to the kernel."""
    offset: int = 0
    """Where the kernel's spool has the file, once it has arrived."""
    staged_path: str = ""
    """Where the worker has put the file instead, if the Snapshot keeps parts."""
    is_of_checked_file: bool = False
    """Whether the task's file state tells all that the piece was made from."""


def fingerprint(head: bytes) -> str:
    return hashlib.sha256(head[:HEAD_SIZE]).hexdigest()


def filled(pieces: Sequence[Piece]) -> list[Piece]:
    """Return the pieces that have entries. Without any, the first stands for the empty output."""
    return [piece for piece in pieces if piece.entries] or [pieces[0]]


def check_layouts(pieces: Sequence[Piece], *, drops_extra_columns: bool) -> None:
    """Raise unless all pieces fit the first. As in local RDataFrame, the first file decides the output's columns."""
    first, kept = pieces[0], filled(pieces)
    for piece in kept:
        for column in first.layout:
            if column not in piece.layout:
                raise RunError(
                    f"Snapshot: {piece.source} lacks the column {column!r}, which {first.source} has. "
                    "List the columns to write, or give it a value with DefaultValueFor."
                )
            if piece.layout[column] != kept[0].layout[column]:
                raise RunError(
                    f"Snapshot: the column {column!r} is {kept[0].layout[column]} in {kept[0].source}, but "
                    f"{piece.layout[column]} in {piece.source}. Give it one type with Redefine, or leave it out."
                )
        if not drops_extra_columns and (extra := [column for column in piece.layout if column not in first.layout]):
            raise RunError(
                f"Snapshot: {piece.source} has the column {extra[0]!r}, which {first.source} lacks. "
                "List the columns to write."
            )
