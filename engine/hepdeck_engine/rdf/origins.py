"""Has ROOT read http and mounted files through the cache, under the user's own names for them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import ROOT

from hepdeck_cache import steering
from hepdeck_engine.dataset import File, Source
from hepdeck_engine.rdf.interpreter import support

_HTTP = ("http://", "https://")


def prepare_for(url: str) -> None:
    """A kernel that reads only root:// and local disks keeps ROOT's handlers as they are."""
    if steering.steered_url(url):
        steering.install(ROOT, paths=not url.startswith(_HTTP))


def ntuple_url(url: str) -> str:
    """ROOT reads an RNTuple at a path without asking any handler, so one on a slow mount needs another URL."""
    return url if url.startswith(_HTTP) else steering.steered_url(url) or url


def with_own_name(source: Source, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The arguments of DefinePerSample on an RNTuple, changed so that they see nothing of `ntuple_url`."""
    if not isinstance(source, File) or ntuple_url(source.url) == source.url:
        return list(args), dict(kwargs)
    sample = source.sample
    support("own_name.hxx").OwnName.Set(ntuple_url(source.url), source.url)
    if sample:
        support().OwnName.SetSample(sample.name, sample.metadata)

    def renamed(argument: Any) -> Any:
        is_code = isinstance(argument, str)
        return re.sub(r"\brdfsampleinfo_\b", r"hepdeck::OwnName::Of(\g<0>)", argument) if is_code else argument

    return [renamed(each) for each in args], {key: renamed(each) for key, each in kwargs.items()}
