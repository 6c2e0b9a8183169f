"""Computes results of several dataframes in one run, and tells which files each dataframe has left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_model.errors import RunError
from hepdeck_model.records import SkippedFile
from hepdeck_model.text.urls import redact

type Skipped = dict[HeadNode, dict[int, SkippedFile]]
"""For each dataframe, the files that were left out, by their positions."""


def compute(results: Iterable[Any]) -> Skipped:
    """None of `results` may have a value yet, since an earlier run may have read other files."""
    by_cluster: dict[Any, list[Any]] = defaultdict(list)
    for node in (result.proxied_node for result in results):
        by_cluster[node.get_head().frames].append(node)
    skipped: Skipped = defaultdict(dict)
    for frames, nodes in by_cluster.items():
        before = frames.last_run
        frames.compute(nodes)
        if frames.last_run is not before:  # it stays where the dataframes have run in the kernel, which skips nothing
            skipped.update(_by_position({node.get_head() for node in nodes}, frames.last_run.skipped))
    return skipped


def _by_position(heads: set[HeadNode], files: Iterable[SkippedFile]) -> Skipped:
    places = defaultdict(list)
    for head in heads:
        for position, source in enumerate(head.sources):
            if isinstance(source, File) and head.opened.dataset.skipped_faults:
                places[redact(source.url)].append((head, position))
    skipped: Skipped = defaultdict(dict)
    times = Counter(file.url for file in files)
    for file in files:
        if len(places[file.url]) != times[file.url]:
            raise RunError(f"{file.url} was skipped for some of its uses and read for others. Run again. {file.cause}")
        for head, position in places[file.url]:
            skipped[head][position] = file
    return skipped
