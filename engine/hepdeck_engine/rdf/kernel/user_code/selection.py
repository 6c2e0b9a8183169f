"""Selects the declarations that some expressions need, for the C++ reader and for runners."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from hepdeck_engine.cpp.program import Program, SourceCode
from hepdeck_engine.definitions import BlankGlobal, CppText, Definition, PythonFunction, portable
from hepdeck_engine.kernel.cpp.reach import closure, is_computed
from hepdeck_engine.kernel.declarations.declaration import Declaration
from hepdeck_engine.kernel.declarations.declared_code import Entry, NamedFile, macros_for
from hepdeck_engine.kernel.declarations.headers import Inliner, decoded
from hepdeck_engine.kernel.declarations.renaming import without_suffixes
from hepdeck_engine.kernel.declarations.splitter import split
from hepdeck_engine.kernel.declarations.tokens import names_in
from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_engine.rdf.kernel.user_code import cling, gathering, toolchain
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_model.errors import InputError
from hepdeck_model.text.sizes import format_size

_MAX_FILE = 200_000_000


class Selection:
    def __init__(self, names: Collection[str], initialized: tuple[str, ...]) -> None:
        """`names` are those in the expressions. `initialized` is the C++ that initializations declare on a worker."""
        self._code = code = KERNEL_CODE.code
        self._initialized = initialized
        # What DistributeCppCode was given runs on workers as it stands, used or not.
        distributed = {each.identity for text in BaseBackend.strings_to_declare.values() for each in split(text)}
        self._distributed = {entry for entry in code.entries if entry.declaration.identity in distributed}
        self._names = {*names, *(name for entry in self._distributed for name in code.names_of(entry))}
        self.entries = [entry for entry in code.needed_for(self._names) if not self._is_provided(entry)]
        self.macros = "\n".join(macros_for(names, code.macros))

    def source(self) -> SourceCode:
        paths = gathering.includable()
        # The reader is spared RDataFrame's headers, and an error in one function would be held against its namesakes.
        readable = (entry for entry in self.entries if "RNode" not in entry.declaration.mentions)
        texts = (*self._initialized, *map(_text_to_read, readable), *filter(None, [self.macros]))
        return SourceCode.of(
            gathering.header_names(),
            texts,
            paths.keys(),
            lambda name: gathering.content_of(paths[name]),
            toolchain.user_flags(),
        )

    def models(self, program: Program) -> frozenset[str]:
        """Return the globals that each worker can load as the kernel has, since the kernel has not changed them."""
        loaded = (each for each in self.entries if each.memory and each.memory == KERNEL_CODE.memory_of(each))
        return frozenset(
            name
            for entry in loaded
            if (name := entry.declaration.qualified_name) in program.globals
            and _holds_a_model(name, program)
            and (self._files_of(entry) or not self._reads_a_file(entry))
        )

    def for_workers(self, program: Program, sent: Collection[str], reached: Collection[str]) -> "WorkersCode":
        """`sent` has the ids of the globals whose values are sent, and `reached` those of all that the graphs use."""
        made = {id_ for id_ in program.globals.values() if id_ in reached and id_ not in sent}
        made |= {program.globals.get(entry.declaration.qualified_name, "") for entry in self._distributed} - {""}
        kept = {summary.id for summary in closure(made, program.summaries)}
        blank, files = {}, {}
        for entry in self.entries:
            id_ = program.globals.get(entry.declaration.qualified_name)
            is_variable = entry.declaration.kind == "variable" or "extern" not in entry.declaration.words
            if not (id_ and is_variable and is_computed(id_, program.summaries)):
                continue
            if id_ in made and entry not in self._distributed:
                files[entry] = self._files_of(entry)
            elif (
                id_ not in kept and not self._code.owner_of(entry) and "(lambda at " not in program.summaries[id_].type
            ):
                blank[entry] = _blank(entry.declaration, program, is_sent=id_ in sent)
        # A blank global needs only its type, and not what its initializer has used.
        types = {entry: names_in(each.text) for entry, each in blank.items()}
        needed = set(self._code.needed_for(self._names, instead=types))
        return WorkersCode([each for each in self.entries if each in needed], blank, files, program, self._names)

    def _files_of(self, variable: Entry) -> list[NamedFile]:
        """Return the files that a global's initializer may read. A ROOT file in a function's text may be any."""
        used = self._code.needed_for(variable.declaration.names)
        files = ((entry, file) for entry in used for file in entry.files if entry.declaration.names)
        return [file for entry, file in files if entry.declaration.kind == "variable" or file.path.suffix != ".root"]

    def _reads_a_file(self, variable: Entry) -> bool:
        return any(
            "from_file" in each.declaration.mentions for each in self._code.needed_for(variable.declaration.names)
        )

    def _is_provided(self, entry: Entry) -> bool:
        declaration = entry.declaration
        provided = self._provided.get(declaration.identity)
        is_changed = provided and provided.words != declaration.words and not entry.origin.is_initialization
        if is_changed and declaration.kind in ("function", "type"):
            raise InputError(
                f"{declaration.qualified_name} is defined anew, but workers get it from a distributed header or from "
                "initialize. Edit it there, or give the new one another name."
            )
        return provided is not None

    @cached_property
    def _provided(self) -> dict[object, Declaration]:
        """The declarations that a runner has from distributed headers and initializations."""
        paths = gathering.includable()
        inliner = Inliner([path.parent for path in paths.values()])
        texts = [*(decoded(gathering.content_of(paths[name])) for name in gathering.header_names()), *self._initialized]
        return {each.identity: each for text in texts for each in split(inliner.inlined(text))}


class WorkersCode:
    def __init__(
        self,
        entries: list[Entry],
        blank: Mapping[Entry, BlankGlobal],
        files: Mapping[Entry, list[NamedFile]],
        program: Program,
        names: Iterable[str],
    ) -> None:
        contents = {file: _content(file, entry) for entry, each in files.items() for file in each}
        self._copies = {
            file: f"hepdeck-files/{hashlib.sha256(content).hexdigest()[:32]}/{file.path.name}"
            for file, content in contents.items()
        }
        self.file_digests = {
            entry.declaration.qualified_name: " ".join(self._copies[file] for file in each)
            for entry, each in files.items()
            if each
        }
        """What stands in reuse keys for the files that each global is made from."""
        folders = [
            CppText(f'#pragma cling add_include_path("{portable(each)}")', is_optional=True)
            for each in toolchain.installed_folders()
        ]
        made: dict[Entry, Definition] = {}
        for entry in entries:
            sent = tuple((self._copies[file], contents[file]) for file in files.get(entry, ()))
            made[entry] = blank.get(entry) or self._definition(entry, program, sent)
        self.definitions: list[Definition] = [*folders, *made.values()]
        self._by_name: dict[str, list[Definition]] = {
            name: [] for name in ("", *names, *(name for each in entries for name in each.declaration.mentions))
        }
        for entry, definition in made.items():
            for name in KERNEL_CODE.code.names_of(entry) or [""]:
                if entry.declaration.kind != "namespace":
                    self._by_name.setdefault(name, []).append(definition)

    def latched(self) -> dict[str, object]:
        """Return all that each name stands for. A runner that has compiled with one meaning cannot take another."""
        macros = KERNEL_CODE.code.macros
        return {f"the name {name}": (frozenset(each), macros.get(name)) for name, each in self._by_name.items()}

    def _definition(self, entry: Entry, program: Program, files: tuple[tuple[str, bytes], ...]) -> Definition:
        declaration = entry.declaration
        if python := _python_of(entry):
            return python
        if declaration.kind == "other":
            return CppText(portable(declaration.text), is_optional=True)
        text = program.checked_texts.get(declaration.text, declaration.text)
        for file in entry.files:
            text = text.replace(f'"{file.literal}"', f'"{self._copies.get(file, file.literal)}"')
        return CppText(text, stands_alone=declaration.kind == "variable", files=files)


def _python_of(entry: Entry) -> PythonFunction | None:
    python = entry.origin.python if entry.declaration.kind == "function" else None
    if python and python.why_unsent:
        raise InputError(
            f"{python.name} cannot be sent to workers: {python.why_unsent}. Have it use only plain values."
        )
    return python


def _text_to_read(entry: Entry) -> str:
    """In place of Python code, the C++ reader sees a pure function with its digest, or one that is out of sight."""
    declaration, python = entry.declaration, _python_of(entry)
    if not python:
        return declaration.text
    head = declaration.body.partition("{")[0]
    return declaration.text_with(f'{head} {{ "{python.digest}"; return {{}}; }}' if python.digest else f"{head};")


def _holds_a_model(name: str, program: Program) -> bool:
    summary = program.summaries[program.globals[name]]
    return any("correction::" in each.type for each in (summary, *closure(summary.types, program.summaries)))


def _blank(declaration: Declaration, program: Program, *, is_sent: bool) -> BlankGlobal:
    summary = program.summaries[program.globals[declaration.qualified_name]]
    assert summary.variable
    type_ = without_suffixes(cling.type_of(KERNEL_CODE.as_compiled(declaration.qualified_name)))
    body = f"auto& {declaration.names[0]} = ::hepdeck::{'Blank' if is_sent else 'Unused'}<{type_}>();"
    return BlankGlobal(declaration.text_with(body), summary.variable if is_sent else None)


def _content(file: NamedFile, variable: Entry) -> bytes:
    name = variable.declaration.qualified_name
    if NamedFile.at(file.literal, file.path) != file:
        raise InputError(
            f"{file.path} has changed or gone since the global {name} was made from it. Declare {name} again."
        )
    if file.stamp[0] > _MAX_FILE:
        raise InputError(
            f"The global {name} is made from {file.path}, which is larger than the {format_size(_MAX_FILE)} that go "
            "with a run. Make it in initialize, from a path that workers can read."
        )
    return file.path.read_bytes()
