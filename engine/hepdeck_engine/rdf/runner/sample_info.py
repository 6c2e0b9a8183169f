"""Has DefinePerSample see a chunk's whole file, under the user's name for it, as in local RDataFrame."""

import re
from typing import Any

import ROOT

from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.origins import ntuple_url
from hepdeck_engine.tasks import ChunkTask


def describe_open_file(task: ChunkTask, entries: int, *, is_ntuple: bool) -> None:
    """`entries` counts the chunk's whole source."""
    source = task.source
    if isinstance(source, EmptySource):
        _whole_sample().Set("", f"Empty source, range: {{0, {entries}}}", 0, entries, entries)
        return
    # For a TTree, ROOT gives the dataset's range as that of each file.
    start, stop = task.entry_range if task.entry_range and not is_ntuple else (0, entries)
    _whole_sample().Set(
        ntuple_url(source.url) if is_ntuple else source.url, source.given or source.url, start, stop, entries
    )
    _set_sample(source)


def describe_closed_file(task: ChunkTask) -> None:
    """Describe the file's sample, and its name as far as `has_plain_name`. Its entries stay unknown."""
    if isinstance(source := task.source, File):
        _whole_sample().Set("", f"{source.given or source.url}/{source.name}", 0, 0, 0)
        _set_sample(source)
    else:
        _whole_sample().Set("", "", 0, 0, 0)


def has_plain_name(task: ChunkTask) -> bool:
    """Whether ROOT would name the file and its tree just as the user has. It leaves out a default port, for one."""
    if not (isinstance(source := task.source, File) and source.name.isidentifier()):
        return False
    if source.url.startswith("/"):
        return bool(re.fullmatch(r"(/[\w+.-]+)+", source.url))
    return bool(re.fullmatch(r"root://[^?#]*", source.url)) and ROOT.TUrl(source.url, True).GetUrl() == source.url


def seeing_whole_sample(code: str) -> str:
    """Return the expression to book in place of `code`."""
    return re.sub(r"\brdfsampleinfo_\b", r"hepdeck::WholeSample::Of(\g<0>)", code)


def _whole_sample() -> Any:
    return support("sample_info.hxx").WholeSample


def _set_sample(file: File) -> None:
    if file.sample:
        _whole_sample().SetSample(file.sample.id, file.sample.name, file.sample.metadata)
