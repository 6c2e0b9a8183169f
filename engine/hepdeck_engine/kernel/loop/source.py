"""Writes the C++ loop of one expression. It is the same for every variation, and for every graph that has it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.loop.literals import taken_for_functions, without_literals
from hepdeck_engine.loop.column_types import ColumnType
from hepdeck_engine.reuse_key import digest_of

type Role = Literal["Define", "DefinePerSample", "Vary", "VaryColumns"]
"""A filter defines a column of bools. Vary is given one column's name, and VaryColumns a list of names."""

_QUOTED = re.compile(r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])' """, re.VERBOSE)
_NAME = "\0"
"""Stands for the loop's name, which is a digest of its text."""
_SAMPLE_PARAMETERS = "unsigned int rdfslot_, const ROOT::RDF::RSampleInfo& rdfsampleinfo_"


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    literals: bytes


def has_column_in_quotes(expression: Expression) -> bool:
    """RDataFrame renames a column within a string too, to a name that cannot be foreseen."""
    return bool(expression.columns) and any(map(_names_pattern(expression).search, _QUOTED.findall(expression.code)))


@lru_cache(maxsize=10_000)
def source_of(
    role: Role,
    code: str,
    inputs: tuple[ColumnType, ...],
    outputs: tuple[ColumnType, ...],
    tags: int,
    context: str,
) -> Source:
    """`code` is from `with_parameters`. `outputs` has a varied column once for each of the `tags`.

    `context` is all else that goes into the compiled code.
    """
    code, literals = without_literals(code)
    guards = [f"#ifdef {name}\nreturn false;\n#endif" for name in taken_for_functions(code) if literals]
    has_return = Expression(code).has_return
    if role.startswith("Vary") and code.lstrip().startswith("{") and not has_return:
        code = f"ROOT::RVec<{outputs[0] if role == 'Vary' else f'ROOT::RVec<{outputs[0]}>'}>{code}"
    parameters = [f"const {each}" if each.shape == "Number" else f"{each}&" for each in inputs]
    declared = ", ".join(f"{each} var{place}" for place, each in enumerate(parameters))
    before, arguments = [], ", ".join(f"in{place}" for place in range(len(inputs)))
    lines = [
        f"auto&& in{place} = hepdeck::{each.shape}At<{each.element}>(columns[{place}], entry);"
        for place, each in enumerate(inputs)
    ]
    if role == "DefinePerSample":
        declared = _SAMPLE_PARAMETERS
        before = [f"const auto value = {_NAME}_value(0, hepdeck::WholeSample::Of({{}}));"]
    else:
        lines.append(f"const auto value = {_NAME}_value({arguments});")
    lines += [
        f"hepdeck::Put{each.shape}<{each.element}>(columns[{place}], entry, {value});"
        for place, (each, value) in enumerate(zip(outputs, _values(role, outputs, tags), strict=True), len(inputs))
    ]
    body = "\n".join(
        [
            f"static auto {_NAME}_value({declared}) {{ {'' if has_return else 'return '}{code}\n; }}",
            f"bool {_NAME}(hepdeck::BlockColumn* const* columns, const hepdeck::Entry* entries,",
            "std::size_t count, const std::byte* literals) try {",
            *guards,
            "hepdeck::gLiterals = literals;",
            *before,
            "for (std::size_t index = 0; index < count; ++index) {",
            "const hepdeck::Entry entry = entries[index];",
            *lines,
            "}",
            "return true;",
            "} catch (...) { return false; }",
        ]
    )
    name = f"hepdeck_loop_{digest_of(body, context)}"
    return Source(name, body.replace(_NAME, name), literals)


def _values(role: Role, outputs: Sequence[ColumnType], tags: int) -> list[str]:
    """Return the C++ that gives each output from the expression's value."""
    if role == "Vary":
        return [f"hepdeck::OfSize(value, {tags})[{tag}]" for tag in range(tags)]
    if role == "VaryColumns":
        lists = [f"hepdeck::OfSize(value, {len(outputs) // tags})[{place}]" for place in range(len(outputs) // tags)]
        return [f"hepdeck::OfSize({each}, {tags})[{tag}]" for each in lists for tag in range(tags)]
    return ["value"]


def with_parameters(expression: Expression) -> str:
    """Return the checked code, with a parameter's name in place of each column's, as RDataFrame does it."""
    code = expression.checked_code or expression.code
    names = {column.written: f"var{place}" for place, column in enumerate(expression.columns)}
    return _names_pattern(expression).sub(lambda found: names[found[0]], code) if names else code


def _names_pattern(expression: Expression) -> re.Pattern[str]:
    names = sorted((column.written for column in expression.columns), key=len, reverse=True)
    return re.compile(rf"(?<![\w#])(?:{'|'.join(map(re.escape, names))})\b")
