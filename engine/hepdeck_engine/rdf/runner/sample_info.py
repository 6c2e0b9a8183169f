"""Has DefinePerSample see a chunk's whole file, under the user's name for it, as in local RDataFrame."""

import re

from hepdeck_engine.dataset import EmptySource
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.origins import ntuple_url
from hepdeck_engine.tasks import ChunkTask


def seeing_whole_sample(code: str, task: ChunkTask, entries: int, *, is_ntuple: bool) -> str:
    """Return the expression to book in place of `code`. `entries` counts the chunk's whole source."""
    source = task.source
    whole = support("sample_info.hxx").WholeSample
    if isinstance(source, EmptySource):
        whole.Set("", f"Empty source, range: {{0, {entries}}}", 0, entries, entries)
    else:
        # For a TTree, ROOT gives the dataset's range as that of each file.
        start, stop = task.entry_range if task.entry_range and not is_ntuple else (0, entries)
        whole.Set(ntuple_url(source.url) if is_ntuple else source.url, source.given or source.url, start, stop, entries)
        if source.sample:
            whole.SetSample(source.sample.id, source.sample.name, source.sample.metadata)
    return re.sub(r"\brdfsampleinfo_\b", r"hepdeck::WholeSample::Of(\g<0>)", code)
