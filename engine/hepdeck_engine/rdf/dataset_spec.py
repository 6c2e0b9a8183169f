"""Describes files, with their samples and friends, as an RDatasetSpec."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import ROOT

from hepdeck_engine.alignment import Alignment
from hepdeck_engine.dataset import File, Friend, Sample
from hepdeck_engine.rdf.origins import prepare_for


def whole_spec(files: Sequence[File], friends: Sequence[Friend], entry_range: tuple[int, int] | None) -> Any:
    """Return the RDatasetSpec of a whole dataset."""
    spec = ROOT.RDF.Experimental.RDatasetSpec()
    for sample, group in groupby(files, lambda file: file.sample):
        _add_sample(spec, sample, list(group))
    _add_friends(spec, friends)
    if entry_range:
        spec.WithGlobalRange(entry_range)
    return spec


def spec_of(file: File, alignment: Alignment) -> Any:
    """Return the RDatasetSpec of a file and its friends. Earlier files are only counted, so they share its sample."""
    spec = ROOT.RDF.Experimental.RDatasetSpec()
    _add_sample(spec, file.sample, [*alignment.before, file])
    _add_friends(spec, alignment.friends)
    return spec


def _add_sample(spec: Any, sample: Sample | None, files: Sequence[File]) -> None:
    metadata = ROOT.RDF.Experimental.RMetaData()
    if sample:
        ROOT.Internal.RDF.ImportJSON(metadata, sample.metadata)
    names, urls = [each.name for each in files], [each.url for each in files]
    spec.AddSample(ROOT.RDF.Experimental.RSample(sample.name if sample else "", names, urls, metadata))


def _add_friends(spec: Any, friends: Sequence[Friend]) -> None:
    for friend in friends:
        for each in friend.files:
            prepare_for(each.url)
        names, urls = [each.name for each in friend.files], [each.url for each in friend.files]
        spec.WithGlobalFriends(names, urls, friend.alias or names[0])
