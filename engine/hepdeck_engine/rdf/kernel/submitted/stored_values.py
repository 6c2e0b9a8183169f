"""The values of a submitted run on disk: an index in JSON, ROOT's objects in a ROOT file, and arrays in NumPy's."""

import json
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.rdf import histograms, partial_results
from hepdeck_engine.rdf.distrdf import LocalFrame
from hepdeck_engine.rdf.interpreter import collected_errors
from hepdeck_engine.rdf.kernel.planned_run import Written
from hepdeck_model.errors import RunError

_VERSION = 1
_INDEX, _OBJECTS = "index.json", "objects.root"


@dataclass(frozen=True)
class Values:
    submission: str
    values: list[Any]
    keys: list[str] | None
    is_single: bool

    def shaped(self) -> Any:
        if self.keys is not None:
            return dict(zip(self.keys, self.values, strict=True))
        return self.values[0] if self.is_single else self.values


def save(folder: Path, values: Values) -> None:
    try:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with collected_errors() as errors, ROOT.TFile.Open(str(folder / _OBJECTS), "RECREATE") as file:
            items = list(map(_Writer(folder, file).item, values.values))
        if errors:
            raise OSError(errors[0])
        index = {
            "version": _VERSION,
            "submission": values.submission,
            "items": items,
            "keys": values.keys,
            "is_single": values.is_single,
        }
        (folder / _INDEX).write_text(json.dumps(index), encoding="utf-8")
    except OSError as error:
        raise RunError(f"Cannot store the results in {folder}: {error.strerror or error}") from None


def load(folder: Path) -> Values:
    try:
        index = json.loads((folder / _INDEX).read_bytes())
        if index["version"] != _VERSION:
            raise RunError(f"The results in {folder} are of a newer hepdeck.")
        with ROOT.TDirectory.TContext(), ROOT.TFile.Open(str(folder / _OBJECTS)) as file:
            values = [_value(item, folder, file) for item in index["items"]]
    except (OSError, ValueError) as error:
        raise RunError(f"Cannot read the results in {folder}: {error}") from None
    return Values(index["submission"], values, index["keys"], index["is_single"])


class _Writer:
    def __init__(self, folder: Path, file: Any) -> None:
        self._folder = folder
        self._file = file
        self._numbers = count()

    def item(self, value: Any) -> dict[str, Any]:
        if isinstance(value, int | float):
            return {"number": value}
        if isinstance(value, Written):
            return {"snapshot": value.target.name, "files": value.files}
        if isinstance(value, histograms.Values):
            return {"variations": {key: self.item(each) for key, each in value.items()}}
        if isinstance(value, dict):
            return {"arrays": {column: self._array(array) for column, array in value.items()}}
        if isinstance(value, ROOT.RDF.RCutFlowReport):
            return {"cuts": [(str(cut.GetName()), cut.GetPass(), cut.GetAll()) for cut in value]}
        if hasattr(value, "GetVariation"):
            return {"variations": {str(key): self.item(value.GetVariation(key)) for key in value.GetKeys()}}
        self._file.WriteTObject(value, key := f"object{next(self._numbers)}")
        return {"object": key}

    def _array(self, array: Any) -> str:
        np.save(self._folder / (name := f"array{next(self._numbers)}.npy"), array)
        return name


def _value(item: dict[str, Any], folder: Path, file: Any) -> Any:
    match item:
        case {"number": number}:
            return number
        case {"snapshot": name, "files": files}:
            return LocalFrame(name, files)
        case {"arrays": arrays}:  # a column of collections is pickled, in the user's private directory
            return {column: np.load(folder / name, allow_pickle=True) for column, name in arrays.items()}
        case {"cuts": cuts}:
            return partial_results.report_of(cuts)
        case {"variations": variations}:
            return {key: _value(each, folder, file) for key, each in variations.items()}
    value = file.Get(item["object"])
    if hasattr(value, "SetDirectory"):
        value.SetDirectory(ROOT.nullptr)
    ROOT.SetOwnership(value, True)
    return value
