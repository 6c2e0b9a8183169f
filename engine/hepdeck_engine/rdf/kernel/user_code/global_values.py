"""Reads the values of the user's globals in the kernel, whose Cling keeps each header as it was first included."""

from dataclasses import replace

from hepdeck_engine.cpp.program import Program, SourceCode
from hepdeck_engine.cpp.summary import Summary
from hepdeck_engine.kernel.cpp.reach import declaration_digest, is_computed
from hepdeck_engine.kernel.cpp.reader_client import CppReader
from hepdeck_engine.rdf.globals import UndeclaredError, UnsendableError, declare_quietly, value_of
from hepdeck_engine.variables import Variable
from hepdeck_model.errors import InputError


class GlobalValues:
    def __init__(self, reader: CppReader) -> None:
        self._reader = reader
        self._first_seen: dict[str, tuple[SourceCode, dict[str, bytes]]] = {}
        """For each global, the code in which it was first met, with the headers that were not distributed."""
        self._first_declarations: dict[str, tuple[str, dict[str, Summary]]] = {}

    def note_globals(self, program: Program) -> None:
        included = {str(path): content for path, content in program.included.items()}
        for name in program.global_names - self._first_seen.keys():
            self._first_seen[name] = (program.source, included)

    def value(self, variable: Variable, program: Program) -> bytes | None:
        """Return the global's value, or None if workers are to keep the value that its declaration gives it."""
        try:
            value = value_of(variable)
        except UndeclaredError:  # new in an edited header
            return None
        except UnsendableError as error:
            if variable.is_constant:
                return None
            raise InputError(
                f"The global {variable.name} cannot be sent to workers: {error}. If each worker makes its own, as in "
                f"the declaration or in initialize, say so with hepdeck.scratch({variable.name.removesuffix('()')!r})."
            ) from None
        return value if variable.is_generator else self._after_edits(variable, value, program)

    def _after_edits(self, variable: Variable, value: bytes, program: Program) -> bytes | None:
        """Return the value as if the notebook had run again from its start: an assignment outweighs an edit."""
        if not (first := self._first_declaration(variable, program)):
            return value

        def is_edited(*, type_only: bool) -> bool:
            now = declaration_digest(variable.id, program.summaries, type_only=type_only)
            return now != declaration_digest(*first, type_only=type_only)

        if not is_edited(type_only=False):
            return value
        if variable.is_constant:
            return None
        initial = None if variable.is_member or is_computed(*first) else _initial_value(variable, first[1][first[0]])
        if initial == value:
            return None
        if initial is not None and not is_edited(type_only=True):
            return value
        raise InputError(
            f"The declaration of the global {variable.name} has been edited, but this kernel holds the old one, with a "
            "value that workers would need. Restart the kernel."
        )

    def _first_declaration(self, variable: Variable, program: Program) -> tuple[str, dict[str, Summary]] | None:
        """Return the summary id and the summaries of the global as first declared, or None if no code has changed."""
        if (name := variable.name) not in self._first_seen:
            return None
        source, included = self._first_seen[name]
        now = {**dict(program.source.files), **{str(path): content for path, content in program.included.items()}}
        has_files = all(now.get(file) == content for file, content in (*source.files, *included.items()))
        if has_files and set(source.texts) <= set(program.source.texts):
            self._first_declarations.setdefault(name, (variable.id, program.summaries))
            return None
        if name not in self._first_declarations:
            earlier = replace(source, files=(*source.files, *included.items()))
            self._first_declarations[name] = self._reader.declaration(earlier, name)
        return self._first_declarations[name]


def _initial_value(variable: Variable, first: Summary) -> bytes | None:
    """Return what the kernel's copy of the global held before anything was assigned to it."""
    scope, _, name = variable.name.rpartition("::")
    scope = f"{scope}::hepdeck_initial".lstrip(":")
    try:
        declare_quietly(f"namespace {scope} {{ {first.text}; }}")
        return value_of(replace(variable, name=f"{scope}::{name}"))
    except UnsendableError:
        return None
