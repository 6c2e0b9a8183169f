"""Describes the dataset that a graph runs over."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    name: str
    metadata: str
    """The sample's metadata, as JSON."""
    id: int = 0


@dataclass(frozen=True)
class File:
    url: str
    name: str
    """The name of the TTree or RNTuple in the file."""
    sample: Sample | None = None
    entry_list: bytes | None = None
    """The entries to read, as ascending 64-bit integers. None means all."""
    given: str | None = field(default=None, compare=False)
    """The relative path by which the user has named the file."""
    replicas: tuple[str, ...] = field(default=(), compare=False)
    """Other URLs of the same file, in the order in which they are tried if `url` fails."""
    version: str | None = field(default=None, compare=False)
    """The version that must be read, as an earlier task of the run has reported it."""


@dataclass(frozen=True)
class EmptySource:
    entries: int


type Source = File | EmptySource


@dataclass(frozen=True)
class Friend:
    alias: str
    files: tuple[File, ...]


@dataclass(frozen=True)
class Dataset:
    sources: tuple[Source, ...]
    first_parts: int | None = None
    """The first file's number of chunks, as the kernel saw it. Each other file's first chunk reports that file's."""
    min_parts: int = 1
    friends: tuple[Friend, ...] = ()
    entry_range: tuple[int, int] | None = None
    """The start and stop of the entries to read, counted through all files."""
    needed: tuple[int, int] | None = None
    """The start and stop of the entries that can reach a result, where a Range has left out the others."""
    skipped_faults: frozenset[str] = frozenset()
    """The faults, as in a task's record, for which a file is left out."""
    refuses_empty_files: bool = False
    """Whether a file without entries fails the run."""
    schema_position: int = 0
    """The position of the file whose columns the graph was booked on."""
