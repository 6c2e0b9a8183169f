"""Describes one file, with its sample and friends, as an RDatasetSpec."""

from typing import Any

import ROOT

from hepdeck_engine.alignment import Alignment
from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.origins import prepare_for


def spec_of(file: File, alignment: Alignment) -> Any:
    """Return the RDatasetSpec of a file and its friends. Earlier files are only counted, so they share its sample."""
    metadata = ROOT.RDF.Experimental.RMetaData()
    if file.sample:
        ROOT.Internal.RDF.ImportJSON(metadata, file.sample.metadata)
    chain = [*alignment.before, file]
    names, urls = [each.name for each in chain], [each.url for each in chain]
    spec = ROOT.RDF.Experimental.RDatasetSpec()
    spec.AddSample(ROOT.RDF.Experimental.RSample(file.sample.name if file.sample else "", names, urls, metadata))
    for friend in alignment.friends:
        for each in friend.files:
            prepare_for(each.url)
        names, urls = [each.name for each in friend.files], [each.url for each in friend.files]
        spec.WithGlobalFriends(names, urls, friend.alias or names[0])
    return spec
