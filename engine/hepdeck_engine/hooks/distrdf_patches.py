"""Every change that hepdeck makes to ROOT's private packages.

Callers pass in the class to patch, so this module loads neither ROOT nor Dask.
"""

import hashlib
import sys
import warnings
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

PACKAGE = "ROOT._distrdf"
PACKAGE_IN_6_38 = "DistRDF"


def text_of(guarded: str) -> str:
    """Return what was given to DistributeCppCode, without the include guard that ROOT has put around it."""
    return "\n".join(guarded.split("\n")[2:-1])


def patch_include_guards(base_backend: Any, declare: Callable[[str], object]) -> None:
    """ROOT 6.38 takes a digest for the name of a guard, and declares nothing if that digest starts with a digit."""

    def register_declaration(code: str) -> None:
        digest = hashlib.sha256(code.strip().encode()).hexdigest()
        guard = f"_{digest}" if digest[0].isdigit() else digest
        guarded = f"#ifndef {guard}\n#define {guard}\n{code.strip()}\n#endif"
        declare(base_backend.strings_to_declare.setdefault(guard, guarded))

    base_backend.register_declaration = staticmethod(register_declaration)
    earlier, base_backend.strings_to_declare = base_backend.strings_to_declare, {}
    for guarded in earlier.values():
        register_declaration(text_of(guarded))


def patch_initialization(base_backend: Any, add: Callable[[Callable[[], object]], None]) -> None:
    """ROOT keeps only the last function that `initialize` is given. `add` gets each, and must call it."""

    def register_initialization(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
        add(partial(function, *args, **kwargs))

    base_backend.register_initialization = staticmethod(register_initialization)


def patch_numba(module: Any, declare: Callable[..., Any]) -> None:
    """Pass each use of Numba.Declare to `declare`: ROOT's decorator, the function, and the decorator's arguments."""
    original = module._NumbaDeclareDecorator

    @wraps(original)
    def decorator(input_types: Any, return_type: Any = None, name: Any = None) -> Any:
        return lambda function: declare(original, function, input_types, return_type, name)

    module._NumbaDeclareDecorator = decorator
    if user := sys.modules.get("ROOT._pythonization._rdf_pyz"):
        vars(user)["_NumbaDeclareDecorator"] = decorator
    if "Numba" not in vars(type(root := sys.modules["ROOT"])):  # the namespace has been made
        root.Numba.Declare = staticmethod(decorator)


def patch_constructors(root: Any, make: Callable[..., Any], prepare: Callable[[], None]) -> None:
    """Pass each way to make a dataframe to `make`: the original, the name of Cluster's method, and the arguments.

    This does not start ROOT. `prepare` is called once ROOT has set up its namespace RDF.
    """
    facade = type(root)
    local, setting_up = vars(facade)["RDataFrame"], vars(facade).get("RDF")
    facade.RDataFrame = property(lambda _: partial(make, local.fget(root), "RDataFrame"))

    def patched(rdf: Any) -> Any:
        owners = [(rdf.Experimental, "FromSpec")]
        with warnings.catch_warnings(action="ignore"):  # of the older module's name
            for module in (rdf.Distributed, rdf.Experimental.Distributed):
                owners += [(module, "FromSpec"), (module.Dask, "RDataFrame"), (module.Spark, "RDataFrame")]
            for owner, name in owners:
                setattr(owner, name, partial(make, getattr(owner, name), name))
        prepare()
        return rdf

    if setting_up:  # which removes itself
        facade.RDF = property(lambda _: patched(setting_up.fget(root)))
    else:
        patched(root.RDF)
