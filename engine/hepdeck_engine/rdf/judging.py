"""Decides, in the kernel, what a run may reuse."""

import os
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.datasets import Opened
from hepdeck_engine.reuse.judgement import Arguments, judge
from hepdeck_engine.reuse.user_code import trust_in
from hepdeck_engine.tasks import Graph, UserCode
from hepdeck_model.errors import InputError


def judged(graph: Graph, opened: Opened, code: UserCode) -> tuple[Graph, list[str]]:
    """The graph with its keys, and why it has no more of them."""
    if not (opened.reuse and _is_switched_on()):
        return graph, ["Reuse is off."]
    if not isinstance(opened.dataset.sources[0], File):
        return graph, []
    if opened.dataset.friends:
        return graph, ["Nothing is reused where a tree has friends."]
    arguments = {step.id: _plain_arguments(step.arguments) for step in graph.steps}
    trust = trust_in(code, _is_roots)
    reusable, notes = judge(graph, arguments, opened.frame.HasColumn, trust)
    return replace(graph, reusable=reusable), notes


def _is_switched_on() -> bool:
    value = os.environ.get("HEPDECK_REUSE", "").strip().lower() or "on"
    if value not in ("on", "off"):
        raise InputError(f"HEPDECK_REUSE is 'on' or 'off', not {value!r}.")
    return value == "on"


def _is_roots(header: str) -> bool:
    """Its directory may hold other packages' headers too, and the user's own."""
    is_named_so = header.startswith(("ROOT/", "Math/", "TMVA/", "T", "Rtypes")) and ".." not in header
    return is_named_so and Path(str(ROOT.gROOT.GetIncludeDir()), header).is_file()


def _plain_arguments(pickled: bytes) -> Arguments:
    args, kwargs = pickle.loads(pickled)
    return [_plain(value) for value in args], {key: _plain(value) for key, value in kwargs.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, (str, ROOT.std.string, ROOT.TString)):
        return str(value)
    if isinstance(value, (list, tuple, set, ROOT.std.vector["std::string"])):
        return [_plain(each) for each in value]
    return value
