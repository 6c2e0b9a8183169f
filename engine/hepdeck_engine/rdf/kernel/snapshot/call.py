"""Parses the arguments of Snapshot: those of ROOT's own Snapshot, and `parts`."""

import inspect
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.rdf.kernel.snapshot.outputs import check_target
from hepdeck_engine.snapshot.target import MODES, Target, location_of
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.text.urls import redact

_USAGE = "Snapshot(treename, filename, columnList or columnNameRegexp, options, parts=False)"
_TEXT = (str, ROOT.std.string, ROOT.TString)


def snapshot_arguments(dataset: Dataset, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    """Return the target, the columns as a list or a regular expression, and a copy of the options."""
    signature = inspect.signature(_read)
    for keyword in kwargs.keys() - signature.parameters.keys():
        raise InputError(f"Snapshot has no argument {keyword!r}.{suggestion(keyword, signature.parameters)} {_USAGE}")
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(f"Snapshot: {error}. {_USAGE}") from None
    target, columns, options = _read(*args, **kwargs)
    _check_inputs_survive(target, dataset)
    check_target(target)
    return [target, columns, options]


def _read(
    treename: Any,
    filename: Any,
    columnList: Any = None,
    options: Any = None,
    *,
    columnNameRegexp: Any = None,
    parts: Any = False,
) -> tuple[Target, str | list[str], Any]:
    if not isinstance(treename, _TEXT) or not isinstance(filename, (*_TEXT, os.PathLike)):
        raise InputError(f"Snapshot's treename and filename are strings. {_USAGE}")
    if not all(str(treename).split("/")) or any(character in str(treename) for character in ";:"):
        raise InputError(f"Snapshot cannot name its output {str(treename)!r}. Give a name such as 't' or 'folder/t'.")
    if not isinstance(parts, bool):
        raise InputError(f"parts is True or False, not {parts!r}.")
    if columnList is not None and columnNameRegexp is not None:
        raise InputError("Snapshot takes columnList or columnNameRegexp, not both.")
    columns = _columns(columnNameRegexp if columnList is None else columnList)
    options = _copy_of(options)
    mode = MODES.get(str(options.fMode).upper())
    if mode is None:
        raise InputError(f"Snapshot's fMode is one of {', '.join(MODES)}, not {str(options.fMode)!r}.")
    if parts and mode == "UPDATE":
        raise InputError("Snapshot cannot UPDATE a folder of parts. Write another folder, or one file.")
    if str(filename).endswith("/") and not parts:
        raise InputError(f"Snapshot needs the name of a file, and {redact(str(filename))} is that of a folder.")
    location = location_of(str(filename))
    if location.startswith("/") and (parts or mode == "UPDATE"):
        location = str(Path(location).resolve())  # ROOT updates what a link points to, but recreates the link itself
    is_ntuple = options.fOutputFormat == ROOT.RDF.ESnapshotOutputFormat.kRNTuple
    overwrites = bool(options.fOverwriteIfExists)
    return Target(str(treename), location, mode, overwrites, is_ntuple, parts, secrets.token_hex(6)), columns, options


def _columns(given: Any) -> str | list[str]:
    if given is None or isinstance(given, _TEXT):
        return "" if given is None else str(given)
    names = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, _TEXT) for name in names):
        raise InputError(f"Snapshot's columns are a list of names, or a regular expression. {_USAGE}")
    if not names:
        raise InputError("Snapshot's list of columns is empty. To write all columns, leave it out.")
    return list(map(str, names))


def _copy_of(options: Any) -> Any:
    if options is None:
        return ROOT.RDF.RSnapshotOptions()
    if not isinstance(options, ROOT.RDF.RSnapshotOptions):
        raise InputError(f"Snapshot's options are a ROOT.RDF.RSnapshotOptions, not {options!r}.")
    if getattr(options, "fIncludeVariations", False):
        raise InputError("Snapshot cannot write variations (fIncludeVariations). Define a column for each instead.")
    return ROOT.RDF.RSnapshotOptions(options)


def _check_inputs_survive(target: Target, dataset: Dataset) -> None:
    friends = (file for friend in dataset.friends for file in friend.files)
    for file in (*dataset.sources, *friends):
        if isinstance(file, File) and target.covers(file.url):
            read = file.name.partition(";")[0].strip("/")
            if target.mode != "UPDATE" or f"{read}/".startswith(f"{target.name}/"):
                raise InputError(f"This Snapshot would overwrite {target.shown}, which it reads. Give it another name.")
