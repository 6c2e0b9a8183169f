"""Parses a program and its expressions, and adds what it finds to the `Program`."""

import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from hepdeck_engine.cpp.program import Program, SourceCode
from hepdeck_engine.cpp.reader.compiler import USER_DIRECTORY, Compiler
from hepdeck_engine.cpp.reader.cursors import qualified_name
from hepdeck_engine.cpp.reader.subscripts import Edit, edited, edits_in
from hepdeck_engine.cpp.reader.summarizer import summarize
from hepdeck_engine.cpp.reader.unit import Unit
from hepdeck_engine.cpp.summary import EXPRESSION
from hepdeck_engine.expressions import Expression

_parses = itertools.count()


class Parser:
    def __init__(self, compiler: Compiler, source: SourceCode) -> None:
        self.program = Program(source)
        self._compiler = compiler
        self._texts = {f"hepdeck-declaration-{index}": text.encode() for index, text in enumerate(source.texts)}
        self._files = {**dict(source.files), **self._texts}
        self._is_indexed = False

    def parse_expressions(self, expressions: Iterable[Expression]) -> None:
        """Parse the expressions that are new, all at once."""
        new = [each for each in dict.fromkeys(expressions) if each not in self.program.roots]
        if not new and (self._is_indexed or not self._files):
            return
        # Each parse has its own file names, since the id of a lambda is its position in its file.
        number = next(_parses)
        wrapped = {
            f"hepdeck-expression-{number}-{index}": _wrapped(each, f"{number}_{index}")
            for index, each in enumerate(new)
        }
        unit = self._parse({name: "".join(parts).encode() for name, parts in wrapped.items()})
        if not self._is_indexed:
            self._index(unit)
        for index, (expression, (head, code, tail)) in enumerate(zip(new, wrapped.values(), strict=True)):
            functions = unit.named(f"{EXPRESSION}_{number}_{index}")
            if not functions and len(new) > 1:  # an earlier one is mistyped, and Cling has refused it meanwhile
                self.parse_expressions([expression])
                continue
            self.program.roots[expression] = (
                summarize(unit, functions[0], self.program.summaries) if functions else None
            )
            if functions and (edits := edits_in(functions[0], f"{head}{code}{tail}".encode())):
                shift = len(head.encode())
                shifted = {edit._replace(start=edit.start - shift, stop=edit.stop - shift) for edit in edits}
                self.program.checked_expressions[expression] = edited(expression.code.encode(), shifted).decode()

    def _parse(self, expressions: Mapping[str, bytes]) -> Unit:
        files = {**self._files, **expressions}
        names = [*self.program.source.headers, *self._texts, *expressions]
        everything = b"\n".join(
            [*(files[name] for name in names), *(content for _, content in self.program.source.files)]
        ).decode("latin-1")
        lines = [
            self._compiler.includes_for(everything),
            "#define __CLING__ 1\n",
            *(f'#include "{name}"\n' for name in names),
        ]
        return Unit(self._compiler.parse("hepdeck-program.cpp", "".join(lines), files, self.program.source.flags))

    def _index(self, unit: Unit) -> None:
        for each in unit.globals():
            if Path(each.location.file.name).name in self._texts:
                self.program.globals[qualified_name(each)] = summarize(unit, each, self.program.summaries)
        edits: dict[str, set[Edit]] = {}
        for declaration in unit.top_level:
            path = Path(declaration.extent.start.file.name)
            if path.parent == Path(USER_DIRECTORY) and path.name in self._files:
                edits.setdefault(path.name, set()).update(edits_in(declaration, self._files[path.name]))
        for name in {inclusion.include.name for inclusion in unit.parsed.get_includes()}:
            if not (name.startswith(USER_DIRECTORY) or unit.parsed.get_location(name, 0).is_in_system_header):
                self.program.included[Path(name)] = Path(name).read_bytes()
        for name, found in edits.items():
            if found and name in self._texts:
                self.program.checked_texts[self._texts[name].decode()] = edited(self._texts[name], found).decode()
            elif found:
                self.program.checked_files[name] = edited(self._files[name], found)
        self._is_indexed = True


def _wrapped(expression: Expression, suffix: str) -> tuple[str, str, str]:
    """Return the function that RDataFrame makes of the expression, in three parts.

    The middle part is exactly as long as the expression.
    """
    code = expression.code
    for column in sorted(expression.columns, key=lambda each: -len(each.written)):
        code = re.sub(rf"(?<![\w.]){re.escape(column.written)}\b", _identifier(column.written), code)
    parameters = [f"{column.type}& {_identifier(column.written)}" for column in expression.columns]
    if "rdfsampleinfo_" in expression.other_names:
        parameters += ["const ROOT::RDF::RSampleInfo& rdfsampleinfo_"]
    if "rdfslot_" in expression.other_names:
        parameters += ["unsigned rdfslot_"]
    result, opening = "auto", "" if expression.has_return else "return "
    if code.lstrip().startswith("{") and not expression.has_return:  # the list of a Vary
        result, opening = "void", "(void)std::tuple"
    return f"{result} {EXPRESSION}_{suffix}({', '.join(parameters)}) {{ {opening}", code, "\n; }\n"


def _identifier(written: str) -> str:
    return re.sub(r"[.#]", "$", written)
