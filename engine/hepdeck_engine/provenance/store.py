"""The provenance of past runs, in the user's state directory. Kernels write it, so no supervisor ever sees code."""

import gzip
import os
import re
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from hepdeck_cache.disk.reserve import FOR_RESULTS, Space
from hepdeck_model import home
from hepdeck_model.provenance import Provenance
from hepdeck_model.records import RunRecord
from hepdeck_model.text.sizes import format_size

KEPT = 1200
"""More than the runs that are kept, since a run that loses its supervisor has a provenance and no record."""
KEPT_BYTES = 100_000_000
LARGEST = 32_000_000

_SUFFIX = ".json.gz"


def directory() -> Path:
    # The version is in the name, so that a newer format's files are never counted or removed.
    return home.state_directory() / "provenance-1"


def name_of(run: RunRecord) -> str:
    """The runs of a series share a file, so that each replaces the one before."""
    return run.series or run.id


def save(folder: Path, name: str, provenance: Provenance) -> None:
    """Store a provenance, unless it would use the disk's reserve, and remove the oldest beyond the limits."""
    text = provenance.model_dump_json(exclude_defaults=True).encode()
    if len(text) > LARGEST:
        why = f"Its files, steps and code take more than the {format_size(LARGEST)} that are kept of a run."
        text = Provenance(run=provenance.run, why_unrepeatable=why).model_dump_json(exclude_defaults=True).encode()
    packed = gzip.compress(b'{"version":1,' + text[1:], compresslevel=3)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not Space.at(folder).shortfall(len(packed), FOR_RESULTS):
        draft = folder / f"{uuid.uuid4().hex}.draft"
        try:
            draft.write_bytes(packed)
            draft.replace(folder / f"{name}{_SUFFIX}")
        finally:
            draft.unlink(missing_ok=True)
    # Measuring the folder is slow on NFS. It is done for one small file in 16, and for every large one.
    if len(packed) > KEPT_BYTES // KEPT or zlib.crc32(name.encode()) % 16 == 0:
        prune(folder)


def prune(folder: Path) -> None:
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                found.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    total = 0
    for count, (_, size, path) in enumerate(sorted(found, reverse=True)):
        total += size
        if count >= KEPT or total > KEPT_BYTES:
            Path(path).unlink(missing_ok=True)


def read(run: RunRecord) -> Provenance | None:
    """Return a run's provenance, or None if it is gone or damaged."""
    if re.fullmatch(r"\w+", name := name_of(run)):
        with suppress(FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValidationError):
            found = Provenance.model_validate_json(gzip.decompress((directory() / f"{name}{_SUFFIX}").read_bytes()))
            return found if found.run == run.id else None
    return None
