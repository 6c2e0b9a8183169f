"""Writes calls and datasets as Python."""

import glob
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from hepdeck_engine.dataset import Dataset, EmptySource, File
from hepdeck_engine.provenance.python_source import listed, literal
from hepdeck_model.text.urls import redact

_OPTIONS = {"file": "on_bad_file", "origin": "on_unavailable_file"}


def arguments(args: Iterable[object], kwargs: Mapping[str, object]) -> str:
    return listed(args, kwargs, repr)


def dataframe_lines(variable: str, dataset: Dataset, default_columns: Sequence[str], *, reuse: bool) -> list[str]:
    """Return code that makes a dataframe on `cluster`. Notebooks are shared, so it holds no URL's query or password."""
    options: dict[str, object] = {_OPTIONS[fault]: "skip" for fault in sorted(dataset.skipped_faults)}
    keywords = arguments([], options if reuse else {**options, "reuse": False})
    files = [source for source in dataset.sources if isinstance(source, File)]
    lines: list[str] = []
    if isinstance(source := dataset.sources[0], EmptySource):
        given = [str(source.entries)]
    elif dataset.friends or dataset.entry_range or any(each.sample or each.name != source.name for each in files):
        lines, given = _spec_lines(dataset, files), ["spec"]
    else:
        lines = ["files = [", *(f"    {literal(url)}," for url in _urls(files)), "]"]
        given = [literal(source.name), "files", *([literal(list(default_columns))] if default_columns else [])]
    if any(redact(each.url) != each.url for each in (*files, *(f for friend in dataset.friends for f in friend.files))):
        lines.insert(0, "# Queries and passwords are left out of these URLs. Add them again if the origin needs them.")
    return [*lines, f"{variable} = cluster.RDataFrame({', '.join(filter(None, [*given, keywords]))})"]


def _spec_lines(dataset: Dataset, files: list[File]) -> list[str]:
    lines = ["spec = ROOT.RDF.Experimental.RDatasetSpec()"]
    for sample, group in groupby(files, lambda file: file.sample):
        metadata = (json.loads(sample.metadata) if sample else None) or {}
        given = arguments([sample.name if sample else "", *_trees_and_urls(list(group))], {})
        lines += [
            "metadata = ROOT.RDF.Experimental.RMetaData()",
            *(f"metadata.Add({arguments(each, {})})" for each in metadata.items()),
            f"spec.AddSample(ROOT.RDF.Experimental.RSample({given}, metadata))",
        ]
    for friend in dataset.friends:
        given = arguments([*_trees_and_urls(friend.files), friend.alias or friend.files[0].name], {})
        lines.append(f"spec.WithGlobalFriends({given})")
    return [*lines, *([f"spec.WithGlobalRange({dataset.entry_range})"] if dataset.entry_range else [])]


def _trees_and_urls(files: Sequence[File]) -> tuple[list[str], list[str]]:
    return [each.name for each in files], _urls(files)


def _urls(files: Iterable[File]) -> list[str]:
    """A relative path stays so, since DefinePerSample sees it."""
    return [redact(each.url) if "://" in each.url else glob.escape(each.given or each.url) for each in files]
