"""Replaces definitions in the kernel's Cling, which forgets nothing, by declaring them under new names.

Python, later C++, formulas and the expressions of local dataframes are led to the new names. Workers never see those.
"""

import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import cppyy
import ROOT

from hepdeck_engine.expressions import CALLS_WITH_CODE, code_in, with_code
from hepdeck_engine.kernel.declarations.declaration import Declaration
from hepdeck_engine.kernel.declarations.declared_code import DeclaredCode, Entry, macros_for
from hepdeck_engine.kernel.declarations.edits import Change, affected_by, is_constant, users_of
from hepdeck_engine.kernel.declarations.renaming import renamed, with_suffix
from hepdeck_engine.kernel.declarations.tokens import names_in
from hepdeck_engine.rdf.kernel.user_code import cling, formulas, node_functions


class Redefinitions:
    def __init__(self) -> None:
        self.edits: dict[str, int] = {}
        """For each name that has been replaced, the number of the edit that has done so last."""
        self.lost: set[Entry] = set()
        """The variables that an edit elsewhere has initialized again, after the user may have changed them."""
        self._count = 0
        self._code = DeclaredCode()
        self._stored_as: dict[tuple[tuple[str, ...], str], str] = {}
        """The name under which each variable has last been initialized. cppyy cannot read a reference to it."""
        self._in_statements: set[str] = set()
        """The names that statements have used, as Cling knows them."""

    def as_compiled(self, text: str, code: DeclaredCode, kept: Iterable[str] = ()) -> str:
        return renamed(text, self.edits, code.scopes, set(kept)) if self.edits else text

    def note(self, change: Change) -> None:
        """Note a change that Cling has taken."""
        self._code = change.code
        for entry in change.steps:
            entry.edit = self._count
            if entry.declaration.kind == "statement":
                self._in_statements.update(map(self._compiled_name, entry.declaration.mentions))
            else:
                self._lead_python_to(entry)

    def carry_out(self, change: Change, prompt: cling.Prompt, also: Iterable[str], *, is_asked: bool) -> bool:
        """Give Cling the change one declaration at a time. If it does not compile, change nothing and return False."""
        code, before, stored_as = change.code, self.edits, dict(self._stored_as)
        named = [entry for entry in (*change.replaced, *change.dropped) if _has_definition(entry, code)]
        moved, variables = affected_by(change, [*also, *(name for entry in named for name in code.names_of(entry))])
        unasked = (each for each in variables if not (is_asked and each.declaration.identity in change.identities))
        lost = {each for each in unasked if each not in change.steps and self.may_be_set(each, code)}
        self._count += 1
        self.edits = before | dict.fromkeys(moved, self._count)
        again = (
            entry for name in moved for entry in code.by_name.get(name, ()) if entry.declaration.kind != "namespace"
        )
        waiting = code.in_order({*again, *(each for each in change.steps if each.declaration.kind != "statement")})
        compile_ = partial(self._compile, change, before, variables, prompt)
        is_taken = False
        try:
            if not (is_taken := _compile_steps(change, waiting, compile_)):
                return False
        finally:
            if not is_taken:
                self.edits, self._stored_as = before, stored_as
        for entry in waiting:
            if not compile_([entry]):
                name = entry.declaration.qualified_name
                print(
                    f"hepdeck: {name} does not compile with your edit. Declare it anew before you use it.",
                    file=sys.stderr,
                )
        ROOT.gInterpreter.Declare(self.as_compiled("\n".join(macros_for(code.macros, code.macros)), code) + "\n")
        self.lost = (self.lost | lost) - {each for each in variables if each not in lost}
        self.note(change)
        for entry in (entry for name in moved for entry in code.by_name.get(name, ())):
            self._lead_python_to(entry)
        for entry in variables:
            entry.edit, entry.memory = self._count, None
        self._lead_strings()
        return True

    def may_be_set(self, variable: Entry, code: DeclaredCode) -> bool:
        """Whether Python or a statement has used the variable, or anything that can reach it."""
        if is_constant(variable.declaration):
            return False
        for entry in users_of(variable.declaration.names, code):
            for name in code.names_of(entry):
                is_in_python = cling.has_been_looked_up(
                    entry.declaration.namespaces, self._python_name(entry.declaration, name)
                )
                if is_in_python or self._compiled_name(name) in self._in_statements:
                    return True
        return False

    def _compiled_name(self, name: str) -> str:
        return with_suffix(name, self.edits.get(name, 0))

    def _python_name(self, declaration: Declaration, name: str) -> str:
        is_variable = declaration.kind == "variable"
        return self._stored_as.get((declaration.namespaces, name), name) if is_variable else self._compiled_name(name)

    def _compile(
        self, change: Change, before: dict[str, int], variables: set[Entry], prompt: cling.Prompt, entries: list[Entry]
    ) -> bool:
        code, entry = change.code, entries[0]
        declaration = entry.declaration
        if declaration.kind == "statement":
            return prompt(self.as_compiled(declaration.text, code, declaration.inner_names))
        if declaration.kind == "variable" and declaration.names and not code.owner_of(entry):
            if entry not in variables and not is_constant(declaration):
                return self._alias(entry, before)
            self._stored_as.update(
                {(declaration.namespaces, name): self._compiled_name(name) for name in declaration.names}
            )
            if entry.origin.is_prompt and not declaration.blocks:
                # The reference replaces the old variable for formulas and TTree::Draw too, as ProcessLine would have.
                aliases = (
                    f"auto& {name} = {self._compiled_name(name)};" for name in declaration.names if name in self.edits
                )
                return prompt(self._text_of(entry, code)) and all(map(prompt, aliases))
        text = "\n".join(self._text_of(each, code) for each in entries)
        if not ROOT.gInterpreter.Declare(text):
            return False
        for each in entries:
            old = change.replaced.get(each)
            if old and old.origin.is_prompt and each.origin.is_prompt and not each.declaration.blocks:
                prompt(
                    self.as_compiled(
                        each.declaration.text, code, {*each.declaration.names, *each.declaration.inner_names}
                    )
                )
        return True

    def _text_of(self, entry: Entry, code: DeclaredCode) -> str:
        owner = code.classes.get(code.owner_of(entry) or "")
        kept = entry.declaration.inner_names | (owner.inner_names if owner else set())
        return self.as_compiled(entry.declaration.text, code, kept)

    def _alias(self, variable: Entry, before: dict[str, int]) -> bool:
        """Give a variable that keeps its value its new name."""
        names = (
            (self._compiled_name(name), with_suffix(name, before.get(name, 0))) for name in variable.declaration.names
        )
        aliases = "".join(f"auto& {new} = {old};" for new, old in names if new != old)
        return not aliases or bool(ROOT.gInterpreter.Declare(variable.declaration.text_with(aliases)))

    def _lead_python_to(self, entry: Entry) -> None:
        declaration = entry.declaration
        if declaration.kind in ("namespace", "other") or self._code.owner_of(entry):
            return
        takes_node = node_functions.may_take_node(declaration)
        wrap: Callable[[Any], Any] = (
            partial(node_functions.NodeFunction, declaration.qualified_name) if takes_node else lambda value: value
        )
        for name in declaration.names:
            if name in self.edits or takes_node:
                cling.redirect(
                    [*declaration.namespaces, *declaration.qualifiers],
                    name,
                    partial(self._python_name, declaration, name),
                    wrap,
                )

    @cache  # noqa: B019 (a kernel has one instance)
    def _lead_strings(self) -> None:
        def pythonize(class_: Any, class_name: str) -> None:
            for name in CALLS_WITH_CODE if class_name.startswith("RInterface<") else ():
                setattr(class_, name, self._method(name, class_.__dict__[name]))

        for known in ROOT.RDF.RInterfaceBase.__subclasses__():
            pythonize(known, known.__name__)
        cppyy.py.add_pythonization(pythonize, "ROOT::RDF")
        formulas.lead(lambda text, kept: self.as_compiled(text, self._code, kept))

    def _method(self, name: str, original: Any) -> Any:
        def method(frame: Any, *args: Any, **kwargs: Any) -> Any:
            given: Any = (args, kwargs)
            if isinstance(text := code_in(name, args, kwargs), str):
                names = names_in(text)
                columns = (each for each in names & self.edits.keys() if frame.HasColumn(each))
                # RDataFrame compiles a text only once, whatever has become of its macros.
                mark = f" /* {self._count} */" if names & self._code.macros.keys() else ""
                given = with_code(name, args, kwargs, self.as_compiled(text, self._code, columns) + mark)
            return original.__get__(frame, type(frame))(*given[0], **given[1])

        return method


def _has_definition(entry: Entry, code: DeclaredCode) -> bool:
    """A prototype without a definition is a library's, and must keep its name."""
    alike = (each for name in code.names_of(entry) for each in code.by_name.get(name, ()))
    return any(each.declaration.kind != "prototype" for each in alike)


def _compile_steps(change: Change, waiting: list[Entry], compile_: Callable[[list[Entry]], bool]) -> bool:
    """Compile the text's own steps, each after what it needs from `waiting`. Take what is compiled out of that."""
    batch: list[Entry] = []
    for at, step in enumerate(change.steps):
        declaration = step.declaration
        if is_statement := declaration.kind == "statement":
            earlier = [each for each in waiting if each not in change.steps[at:]]
        else:
            earlier = waiting[: waiting.index(step) + 1] if step in waiting else []
        needed = {step, *change.code.needed_for({*declaration.outer_names, *declaration.qualifiers})}
        due = [each for each in earlier if each in needed]
        waiting[:] = [each for each in waiting if each not in due]
        for entry in (*due, *[step] * is_statement):
            if entry.declaration.kind not in ("variable", "statement"):
                batch.append(entry)
            elif (batch and not compile_(batch)) or not compile_([entry]):
                return False
            else:
                batch = []
    return not batch or compile_(batch)
