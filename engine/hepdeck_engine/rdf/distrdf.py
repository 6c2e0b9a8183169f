"""The parts of ROOT's own distributed RDataFrame that hepdeck builds on, alike in every supported ROOT."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, cast

import ROOT

from hepdeck_engine.hooks.distrdf_patches import PACKAGE, PACKAGE_IN_6_38, patch_include_guards
from hepdeck_engine.versions import HOW_TO_GET_ROOT
from hepdeck_model.errors import InstallationError

_PACKAGE = PACKAGE if find_spec(PACKAGE) else PACKAGE_IN_6_38

try:
    Operation: Any = import_module(f"{_PACKAGE}.Operation")
    Proxy: Any = import_module(f"{_PACKAGE}.Proxy")
    Node: Any = import_module(f"{_PACKAGE}.Node").Node
    BaseBackend: Any = import_module(f"{_PACKAGE}.Backends.Base").BaseBackend
except ImportError as error:
    raise InstallationError(f"This ROOT lacks distributed RDataFrame: {error}. {HOW_TO_GET_ROOT}") from None

OPERATIONS = frozenset(["Report", *Operation.SUPPORTED_OPERATIONS])
"""The names of the operations that can run on chunks."""


LocalFrame: Any = getattr(ROOT.RDataFrame, "args", [ROOT.RDataFrame])[0]
"""ROOT's own constructor, also where `hepdeck.use` has replaced it."""


def function_jitter(frame: Any) -> Any:
    """Return what compiles a Python function for a local dataframe's Define or Filter."""
    return import_module("ROOT._pythonization._rdf_pyz").FunctionJitter(frame)


def takes_of(result: Any) -> dict[str, Any]:
    """Return the Take of each column behind a lazy local AsNumpy, and none for any other result."""
    return cast("dict[str, Any]", vars(result).get("_result_ptrs", {}))


def named_as_distrdf[T: type](proxy: T) -> T:
    """ROOT.RDF.RunGraphs and VariationsFor know a distributed result by the package's name in that of its type."""
    proxy.__qualname__ += f"[{_PACKAGE}]"
    return proxy


if _PACKAGE == PACKAGE_IN_6_38:
    patch_include_guards(BaseBackend, ROOT.gInterpreter.Declare)
