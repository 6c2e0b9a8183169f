"""Describes what a run reads: its datasets, the values of globals, and the files that its code names."""

import base64
import hashlib
import json
import os
import struct
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from hepdeck_engine.dataset import Dataset, EmptySource, File
from hepdeck_engine.tasks import GlobalValue
from hepdeck_model.provenance import FileGroup, Global, Input, InputFile, SideFile
from hepdeck_model.text.secrets import Scrubber, is_secret_name
from hepdeck_model.text.urls import redact

type FileIdentities = Mapping[str, tuple[str | None, str | None, int]]
"""By redacted URL: a file's UUID, its version, and the last entry that was read."""

LARGEST_GLOBAL = 1_000_000

_LARGEST_HASHED = 200_000_000
_NAMED_SAMPLES = 3


def dataset_name(dataset: Dataset) -> str:
    first, last = dataset.sources[0], dataset.sources[-1]
    if isinstance(first, EmptySource) or isinstance(last, EmptySource):
        return "no files"
    if first.sample and first.sample.name:
        samples = (each.sample.name for each in dataset.sources if isinstance(each, File) and each.sample)
        return abridged(list(dict.fromkeys(samples)), _NAMED_SAMPLES)
    if len(dataset.sources) == 1:
        return _base_name(first)
    shared = os.path.commonprefix([_base_name(first), _base_name(last)]).rstrip("0123456789")  # noqa: RUF071
    folder = redact(first.url).rpartition("/")[0].rpartition("/")[2]
    return f"{len(dataset.sources):,} files, {shared if len(shared) > 2 else f'{folder}/'}*"


def abridged(names: list[str], most: int) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + f" and {rest:,} more" * (rest > 0)


def _base_name(file: File) -> str:
    return redact(file.url).rpartition("/")[2]


def dataset_digest(dataset: Dataset) -> str:
    """Return a digest of the files' names. A token in a query changes from day to day, so queries do not count."""
    names = (each.url.partition("?")[0] if isinstance(each, File) else str(each.entries) for each in dataset.sources)
    return hashlib.sha256(os.fsencode("\n".join(names))).hexdigest()


def input_of(
    dataset: Dataset, columns: Iterable[str], identities: FileIdentities, skipped: Collection[str], scrub: Scrubber
) -> Input:
    def described(file: File) -> InputFile:
        url = redact(file.url)
        scrub.has_removed |= url != file.url
        id_, version, stop = identities.get(url, (None, None, None))
        is_whole = url not in skipped and not (dataset.entry_range or dataset.needed)
        return InputFile(
            url=scrub(url),
            tree=file.name,
            id=id_,
            version=version,
            entries=stop if is_whole else None,
            is_skipped=url in skipped,
        )

    files = [each for each in dataset.sources if isinstance(each, File)]
    samples = [
        FileGroup(
            name=scrub(sample.name) if sample else "",
            metadata=(sample and json.loads(scrub(sample.metadata))) or {},
            files=list(map(described, group)),
        )
        for sample, group in groupby(files, lambda file: file.sample)
    ]
    first = dataset.sources[0]
    return Input(
        name=scrub(dataset_name(dataset)),
        samples=samples,
        friends=[FileGroup(name=each.alias, files=list(map(described, each.files))) for each in dataset.friends],
        entries=first.entries if isinstance(first, EmptySource) else None,
        entry_range=dataset.entry_range,
        default_columns=list(columns),
        partitions=dataset.min_parts * len(files) or dataset.first_parts or 1,
    )


def global_of(sent: GlobalValue, scrub: Scrubber) -> Global:
    """Describe a global. Its value is left out if it is large, or may hold a secret."""
    variable, value = sent.variable, sent.value
    known = Global(name=variable.name, digest=hashlib.sha256(value).hexdigest()[:16], is_constant=variable.is_constant)
    if len(value) > LARGEST_GLOBAL:
        return known
    is_number = variable.is_plain and not variable.is_member and variable.number_format
    if not is_number or variable.number_format in "bB":
        text = value.decode("latin-1")
        # A length in front of a string would hide the start of a word.
        if is_secret_name(variable.name) or any(scrub(each) != each for each in (text, text.replace("eyJ", " eyJ"))):
            scrub.has_removed = True
            return known.model_copy(update={"digest": ""})
    if is_number:
        numbers = [each for (each,) in struct.iter_unpack(variable.number_format, value)]
        return known.model_copy(update={"format": variable.number_format, "numbers": numbers})
    layout = {"classes": variable.classes, "is_member": variable.is_member}
    return known.model_copy(update={"streamed": base64.b64encode(value).decode(), **layout})


def side_file(name: str, source: Path | bytes) -> SideFile | None:
    """Describe a file by its path or its content. Return None if it cannot be read."""
    if isinstance(source, bytes):
        return SideFile(path=name, size=len(source), sha256=hashlib.sha256(source).hexdigest())
    with suppress(OSError):
        status = source.stat()
        return SideFile(path=name, size=status.st_size, sha256=_sha256(source, status.st_size, status.st_ctime_ns))
    return None


@lru_cache(maxsize=256)
def _sha256(path: Path, size: int, _changed: int) -> str | None:
    if size > _LARGEST_HASHED:
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
