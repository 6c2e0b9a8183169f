"""Describes a graph's steps as the Python that books them."""

import pickle
import re
from array import array
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import ROOT

from hepdeck_engine import tasks
from hepdeck_engine.provenance.python_source import NoSourceError, listed, literal
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_model.provenance import Step

_NAMING = ("Alias", "DefaultValueFor", "Define", "DefinePerSample", "Redefine", "Vary", "Apply")
_MODEL = re.compile(r"T(?:H[123]D|Profile[12]D)Model")


class Described(NamedTuple):
    method: str
    arguments: str
    label: str
    columns: str
    """The action with its columns, which a new binning leaves as it is."""
    titles: tuple[str, ...] = ()
    """The titles of a histogram's axes."""
    why_unrepeatable: str | None = None


def described(step: tasks.Step, gathered: Call | None) -> Described:
    """`gathered` is the user's call, where the step only takes the columns for it."""
    if gathered:
        return _of_call(gathered.name, gathered.args, {**gathered.kwargs, "template": gathered.template})
    return _of_pickle(step.name, step.arguments)


def step_of(step: tasks.Step, about: Described, parent: Step | None) -> Step:
    return Step.model_construct(
        id=step.id,
        parent=step.parent,
        method=about.method,
        arguments=about.arguments,
        label=parent.label if parent and step.name == "VariationsFor" else about.label,
        is_result=step.wanted,
        sumw2=step.default_sumw2,
        why_unrepeatable=about.why_unrepeatable,
    )


@lru_cache(maxsize=8192)
def _of_pickle(name: str, arguments: bytes) -> Described:
    args, kwargs = pickle.loads(arguments)
    if name == "Snapshot":
        why = "it would write over the run's own output"
        return Described(name, listed([args[0].name, args[1]], {}, _source), name, name, why_unrepeatable=why)
    return _of_call(name, args, kwargs)


def _of_call(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Described:
    template = kwargs.get("template")
    args = list(map(_plain, args))
    kwargs = {key: _plain(value) for key, value in kwargs.items() if key not in ("template", "has_labels")}
    if name.startswith(("Histo", "Profile")):
        # Local RDataFrame takes no keywords for these. The alphabet has them in its order: model, v1Name, wName.
        args, kwargs = [*args, *(kwargs[key] for key in sorted(kwargs))], {}
    values = [*args, *kwargs.values()]
    model = next((each for each in values if isinstance(each, tuple)), ()) if name.startswith(("Hist", "Prof")) else ()
    texts = [text for each in values for text in (each if isinstance(each, list) else [each]) if isinstance(text, str)]
    columns = f"{name}({', '.join(texts)})" if texts else name
    if name == "Filter":
        label = "".join(texts[1:2])
    elif name in _NAMING:
        label = "".join(texts[:1])
    else:
        label = str(model[0]) if model and model[0] else columns
    titles = (*str(model[1] if model[1:] else "").split(";")[1:], "", "", "")
    titles = tuple(title or column for title, column in zip(titles, [*texts, "", "", ""][:3], strict=False))
    try:
        method = name if template is None else f"{name}[{literal(getattr(template, '__name__', template))}]"
        return Described(method, listed(args, kwargs, _source), label, columns, titles)
    except NoSourceError as error:
        return Described(name, listed(texts, {}), label, columns, titles, f"it is given {error}")


@cache
def _text_types() -> tuple[type, ...]:
    return ROOT.std.string, ROOT.TString


def _plain(value: Any) -> Any:
    """Return ROOT's strings, lists of names and models as the Python values that PyROOT takes for them."""
    if not (kind := getattr(type(value), "__cpp_name__", "")):
        return tuple(value) if isinstance(value, list) and _is_model_list(value) else value
    if isinstance(value, _text_types()):
        return str(value)
    if re.match(r"(std::)?vector<(std::)?(basic_)?string", kind):
        return list(map(str, value))
    return _model_tuple(value) if _MODEL.fullmatch(type(value).__name__) else value


def _is_model_list(value: list[Any]) -> bool:
    return len(value) > 3 and isinstance(value[0], str) and not isinstance(value[2], str)


def _model_tuple(model: Any) -> tuple[Any, ...]:
    values, names = [str(model.fName), str(model.fTitle)], "XYZ"[: int(type(model).__name__[-7])]
    fields: list[Any] = []
    for name in names:
        edges = array("d", getattr(model, f"fBin{name}Edges"))
        ends = (getattr(model, f"f{name}Low"), getattr(model, f"f{name}Up"))
        fields += [getattr(model, f"fNbins{name}"), *([edges] if edges else ends)]
    if "Profile" in type(model).__name__:
        value = "XYZ"[len(names)]
        fields += [getattr(model, f"f{value}Low"), getattr(model, f"f{value}Up"), str(model.fOption)]
    return (*values, *fields)


def _source(value: Any) -> str:
    if (plain := _plain(value)) is not value:
        return literal(plain, _source)
    kind = getattr(type(value), "__cpp_name__", type(value).__name__)
    if re.match(r"(std::)?vector<|ROOT::VecOps::RVec<", kind):
        with suppress(NoSourceError):
            return f"getattr(ROOT, {literal(kind)})({literal(list(value))})"
    raise NoSourceError(f"a {kind}")
