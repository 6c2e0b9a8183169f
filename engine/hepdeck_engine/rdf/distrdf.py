"""The parts of ROOT's own distributed RDataFrame that we build on, alike in every supported ROOT."""

import hashlib
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import ROOT

from hepdeck_engine.versions import HOW_TO_GET_ROOT
from hepdeck_model.errors import InstallationError

_IS_6_38 = not find_spec("ROOT._distrdf")
_PACKAGE = "DistRDF" if _IS_6_38 else "ROOT._distrdf"

try:
    Operation: Any = import_module(f"{_PACKAGE}.Operation")
    Proxy: Any = import_module(f"{_PACKAGE}.Proxy")
    Node: Any = import_module(f"{_PACKAGE}.Node").Node
    BaseBackend: Any = import_module(f"{_PACKAGE}.Backends.Base").BaseBackend
except ImportError as error:
    raise InstallationError(f"This ROOT lacks distributed RDataFrame: {error}. {HOW_TO_GET_ROOT}") from None

OPERATIONS: dict[str, Any] = {"Report": Operation.Action, **Operation.SUPPORTED_OPERATIONS}
"""The class of each."""


def like_stock[T: type](proxy: T) -> T:
    """ROOT.RDF.RunGraphs and VariationsFor know a distributed result by the package's name in that of its type."""
    proxy.__qualname__ += f"[{_PACKAGE}]"
    return proxy


def text_of(guarded: str) -> str:
    """What was given to DistributeCppCode, without the include guard that ROOT has put around it."""
    return "\n".join(guarded.split("\n")[2:-1])


def _register_declaration(code: str) -> None:
    """ROOT 6.38 takes a digest for the name of the guard, and declares nothing if that starts with a digit."""
    digest = hashlib.sha256(code.strip().encode()).hexdigest()
    guard = f"_{digest}" if digest[0].isdigit() else digest
    guarded = f"#ifndef {guard}\n#define {guard}\n{code.strip()}\n#endif"
    ROOT.gInterpreter.Declare(BaseBackend.strings_to_declare.setdefault(guard, guarded))


if _IS_6_38:
    BaseBackend.register_declaration = staticmethod(_register_declaration)
    _earlier, BaseBackend.strings_to_declare = BaseBackend.strings_to_declare, {}
    for _guarded in _earlier.values():
        _register_declaration(text_of(_guarded))
