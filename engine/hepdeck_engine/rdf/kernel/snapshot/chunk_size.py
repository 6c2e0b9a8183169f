"""Splits a dataset more finely for Snapshots that copy much of it, since a chunk's output passes through memory."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.rdf import files
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.read_errors import ReadError

BYTES_PER_CHUNK = 64_000_000
_FILES_TRIED = 3


def split_for_snapshots(opened: OpenedDataset, selections: Sequence[str | list[str]]) -> Dataset:
    """Return the dataset, split for Snapshots of the columns in `selections`.

    The first readable file stands for all.
    """
    dataset = opened.dataset
    for source in dataset.sources[:_FILES_TRIED]:
        if isinstance(source, File):
            try:
                sizes = _column_sizes(source, opened)
            except ReadError:  # the run reports or skips the file
                continue
            copied = sum(size for name, size in sizes.items() for each in selections if _selects(each, name))
            parts = -(-copied // BYTES_PER_CHUNK)
            return replace(dataset, min_parts=parts, first_parts=None) if parts > dataset.min_parts else dataset
    return dataset


def _column_sizes(file: File, opened: OpenedDataset) -> dict[str, int]:
    """Return the compressed bytes of each top-level column. An RNTuple's columns count as equally large."""
    with files.opened(file) as contents:
        if not contents.is_ntuple:
            return {str(branch.GetName()): branch.GetZipBytes("*") for branch in contents.tree.GetListOfBranches()}
        names = {str(name).partition(".")[0] for name in opened.schema_frame.GetColumnNames()}
        return {name: contents.size // len(names) for name in names}


def _selects(selection: str | list[str], name: str) -> bool:
    if not isinstance(selection, str):
        return any(column.partition(".")[0] == name.partition(".")[0] for column in selection)
    try:
        return not selection or bool(re.fullmatch(selection, name))
    except re.error:  # ROOT's regular expressions are PCRE
        return True
