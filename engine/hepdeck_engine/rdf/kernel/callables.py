"""Turns a function or a function object that is given to a transformation into an expression that calls it."""

import hashlib
import re
from itertools import count
from typing import Any

import cppyy.types
import ROOT

from hepdeck_engine.expressions import code_in
from hepdeck_engine.kernel.declarations.renaming import without_suffixes
from hepdeck_engine.rdf.kernel.booking import Call, check_columns, column_names, expression_of
from hepdeck_engine.rdf.kernel.planning import value_now
from hepdeck_engine.rdf.kernel.user_code import python_functions
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_model.errors import InputError

WITH_SLOTS = {
    f"{plain}{suffix}": (plain, columns)
    for plain in ("Define", "Redefine")
    for suffix, columns in (("Slot", ["rdfslot_"]), ("SlotEntry", ["rdfslot_", "rdfentry_"]))
}
"""For each such call, the plain one that does the same, and the columns that its function takes first."""

_COLUMN_KEYWORDS = ("cols", "columns", "inputColumns")
_COMPUTE = re.compile(
    r"TMVA::Experimental::Internal::ComputeHelper<.*,\s*float\s*,\s*(?:const )?([\w:]+RBDT)\s*(&?)\s*>"
)
_AS_TEXT = "Give C++ as a string, which may call the functions that you have declared."
_copies = count()


def as_text(frame: Any, call: Call) -> Call:
    """Return the call with C++ text as its expression. `frame` is the schema frame of its parent node."""
    name, first = WITH_SLOTS.get(call.name, (call.name, []))
    function = code_in(name, call.args, call.kwargs)
    if function is None or isinstance(function, (str, ROOT.std.string, ROOT.TString)):
        if name != call.name:
            raise InputError(f"{call.name} takes a function or a function object. Give text to {name}.")
        return call
    at = int(name != "Filter")
    kwargs = {
        key: value for key, value in call.kwargs.items() if key not in ("expression", "extra_args", *_COLUMN_KEYWORDS)
    }
    rest = call.args[at + 1 :]
    listed = [call.kwargs[key] for key in _COLUMN_KEYWORDS if key in call.kwargs]
    if not listed and rest and not isinstance(rest[0], (str, ROOT.std.string)):
        listed, rest = rest[:1], rest[1:]
    columns = column_names(listed)
    check_columns(frame, call.name, columns)
    arguments = ["rdfslot_", "rdfsampleinfo_"] if name == "DefinePerSample" else [*first, *columns]
    constants = rest.pop() if rest and isinstance(rest[-1], dict) else call.kwargs.get("extra_args", {})
    if isinstance(function, cppyy.types.Instance):
        code = _object_call(frame, name, function, arguments)
    elif isinstance(function, cppyy.types.Function | cppyy.types.Template):
        code = f"{_function_name(function)}({', '.join(arguments)})"
    else:
        code = python_functions.call_of(function, frame, arguments, constants, is_filter=name == "Filter")
    return Call(name, [*call.args[:at], code, *rest], kwargs)


def _function_name(function: Any) -> str:
    named = re.search(r"([\w:]*\w)(<[^()]*>)?\(", function.__doc__ or "")
    if not named or getattr(function, "im_self", None) is not None:
        raise InputError(f"A method of an object cannot be sent to workers. {_AS_TEXT}")
    return without_suffixes(named[1].removeprefix("::") + (getattr(function, "__template_args__", None) or ""))


def _object_call(frame: Any, call: str, function: Any, arguments: list[str]) -> str:
    """Copy the object into a global, as RDataFrame would copy it, and return the expression that calls that."""
    kind, template = type(function).__cpp_name__, "{name}(" + ", ".join(arguments) + ")"
    source = f"*reinterpret_cast<{without_suffixes(kind)}*>({ROOT.addressof(function)}u)"
    if computes := _COMPUTE.fullmatch(kind):  # its only member is the model
        kind = computes[1]
        stars = "**" if computes[2] else "*"
        source = f"{stars}reinterpret_cast<{kind}{stars}>({ROOT.addressof(function)}u)"
        template = "{name}.Compute(std::vector<float>{{" + ", ".join(f"float({each})" for each in arguments) + "}})"
    plain, copy = without_suffixes(kind), f"hepdeck_copy{next(_copies)}"
    if KERNEL_CODE.as_compiled(plain) != kind:
        raise InputError(f"The class {plain} has been edited since this object was made. Make the object again.")
    if not KERNEL_CODE.declare(f"auto& {copy} = *new {plain}({source});", is_copy=True):
        raise InputError(f"{call} is given a {plain}, which cannot be copied. {_AS_TEXT}")
    expression = expression_of(frame, Call("Filter", [template.format(name=copy)], {}))
    assert expression
    try:
        value = value_now(expression)
    except InputError as error:
        why = str(error).partition(". ")[0].replace(f"The global {copy}", "it").replace(f"the global {copy}", "itself")
        raise InputError(f"{call} is given a {plain}, which cannot run on a cluster: {why}. {_AS_TEXT}") from None
    # Equal objects get equal names, in any kernel, so that their results are reused.
    name = f"hepdeck_object_{hashlib.sha256(plain.encode() + value).hexdigest()[:12]}"
    if name not in KERNEL_CODE.code.by_name:
        KERNEL_CODE.declare(f"auto& {name} = {copy};", is_copy=True)
    return template.format(name=name)
