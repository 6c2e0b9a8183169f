"""A Snapshot writes one file for each chunk: out.root becomes out_00000_000.root, out_00001_000.root and so on."""

import pickle
import re
from dataclasses import dataclass
from typing import Any

import ROOT

from hepdeck_engine.rdf.locations import listing
from hepdeck_engine.tasks import ChunkTask, Step
from hepdeck_model.errors import RunError
from hepdeck_model.globs import split_query
from hepdeck_model.urls import redact


@dataclass(frozen=True)
class Destination:
    folder: str
    stem: str
    query: str

    @classmethod
    def of(cls, location: str) -> "Destination":
        path, query = split_query(location)
        folder, _, name = path.rpartition("/")
        return cls(folder, name.removesuffix(".root"), query)

    def part(self, position: int, part: int, halves: str) -> str:
        """Padded, so that a glob lists the parts in dataset order."""
        return f"{self.folder}/{self.stem}_{position:05}_{part:03}{halves and f'_{halves}'}.root{self.query}"

    def has_part(self, location: str) -> bool:
        stem = re.escape(f"{self.folder}/{self.stem}")
        return bool(re.fullmatch(rf"{stem}_\d{{5,}}_\d{{3,}}(_[01]+)?\.root(\?.*)?", location))

    def remove_parts_except(self, written: list[str]) -> None:
        """Parts left by an earlier Snapshot to the same name would be read twice by a glob."""
        for name in listing(self.folder, self.query):
            location = f"{self.folder}/{name}{self.query}"
            if self.has_part(location) and location not in written and ROOT.gSystem.Unlink(location) != 0:
                raise RunError(f"Cannot remove {redact(location)}, a part of an earlier Snapshot to the same name.")


def book(parent: Any, step: Step, task: ChunkTask) -> Any:
    """Book a Snapshot that writes the chunk's part in the same event loop as the other actions."""
    args, _ = pickle.loads(step.arguments)
    options = args[3] if len(args) > 3 else ROOT.RDF.RSnapshotOptions()
    options.fLazy = True
    return parent.Snapshot(args[0], _part(step, task), args[2] if len(args) > 2 else "", options)


def take(_booked: Any, step: Step, task: ChunkTask) -> list[str]:
    """The partial result of a finished Snapshot."""
    return [_part(step, task)]


def _part(step: Step, task: ChunkTask) -> str:
    args, _ = pickle.loads(step.arguments)
    return Destination.of(args[1]).part(task.position, task.part, task.halves)
