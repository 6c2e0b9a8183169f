"""The C++ that the user has given to this kernel. A later definition replaces an earlier one, also in Cling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.kernel.declarations.declared_code import DeclaredCode, Entry, NamedFile, Origin
from hepdeck_engine.kernel.declarations.edits import Change, Text, change_by
from hepdeck_engine.kernel.declarations.headers import Inliner
from hepdeck_engine.kernel.declarations.tokens import names_in
from hepdeck_engine.kernel.recording import Recording
from hepdeck_engine.rdf.kernel.user_code import cling
from hepdeck_engine.rdf.kernel.user_code.redefinition import Redefinitions
from hepdeck_engine.rdf.kernel.user_code.toolchain import include_folders
from hepdeck_model.errors import InputError

_MODEL_NAMESPACES = frozenset(["correction"])


@dataclass
class _Including:
    """A text that includes headers of the user's."""

    text: Text
    folders: list[Path]
    files: dict[Path, bytes]
    stamps: list[NamedFile | None]


class KernelCode:
    def __init__(self) -> None:
        self.code = DeclaredCode()
        self.redefinitions = Redefinitions()
        self.seen: dict[str, bool] = {}
        """Whether each text has compiled."""
        self._including: dict[str, _Including] = {}
        self._as_cling_has_it: dict[Path, bytes | None] = {}
        """None for a header that Cling has been given only in parts."""
        self._executions: dict[str, int] = {}
        self._traits: dict[str, Any] = {}

    def origin(self) -> Origin:
        return Origin(*Recording.cell_of(), **self._traits)

    @contextmanager
    def declaring(self, **traits: Any) -> Iterator[None]:
        """Give these fields of `Origin` to all that is declared in the block."""
        before, self._traits = self._traits, self._traits | traits
        try:
            yield
        finally:
            self._traits = before

    def as_compiled(self, code: str) -> str:
        """Return the code with the names that Cling has for the latest definitions."""
        return self.redefinitions.as_compiled(code, self.code)

    def take(
        self, typed: str, origin: Origin, as_typed: Callable[[], bool], prompt: cling.Prompt | None = None
    ) -> bool:
        """Have Cling take a text, by calling `as_typed` if nothing in it is an edit. Return whether it compiles."""
        folders = include_folders()
        inliner = Inliner(folders)
        is_again = self._executions.setdefault(origin.cell, origin.execution) != origin.execution
        text = Text(typed, inliner.inlined(typed), origin, is_cell_again=bool(origin.cell) and is_again)
        change = change_by(text, self.code, self.redefinitions.edits)
        if self._is_plain(change, text, inliner):
            is_taken = as_typed()
            if is_taken:
                self._as_cling_has_it |= inliner.files
                self.redefinitions.note(change)
            elif Recording.is_late and not origin.is_prompt:  # it may replace what came before the recording
                names = [
                    name
                    for entry in change.steps
                    if entry.declaration.kind != "namespace"
                    for name in entry.declaration.names
                ]
                is_taken = bool(names) and self._in_parts(change, inliner.files, prompt, names)
        else:
            is_taken = self._in_parts(change, inliner.files, prompt)
        if is_taken:
            self._keep(change, text, folders, inliner.files)
        self.seen[typed] = is_taken
        return is_taken

    def refresh(self, *, by_content: bool) -> None:
        """Take each edited header again. Without `by_content`, only if its size or time has changed."""
        for old in list(self._including.values()):
            with suppress(OSError):  # a header that is gone stays as it was
                if not by_content and old.stamps == _stamps(old.files):
                    continue
                if edited := [path for path, content in old.files.items() if path.read_bytes() != content]:
                    self._take_again(old, edited[0])
                else:
                    old.stamps = _stamps(old.files)

    def _take_again(self, old: _Including, edited: Path) -> None:
        inliner = Inliner(old.folders)
        text = replace(old.text, inlined=inliner.inlined(old.text.typed), earlier=old.text.inlined)
        change = change_by(text, self.code, self.redefinitions.edits)
        if not self._in_parts(change, inliner.files, None, is_asked=False):
            raise InputError(f"The header {edited} does not compile since its last edit. Cling has printed why.")
        self._keep(change, text, old.folders, inliner.files)

    def _is_plain(self, change: Change, text: Text, inliner: Inliner) -> bool:
        files = inliner.files
        is_known = bool(files) and not change.steps and all(path in self._as_cling_has_it for path in files)
        return not (
            change.replaced
            or change.dropped
            or change.repeats_itself
            or is_known
            or any(path in self._as_cling_has_it for path in files.keys() - inliner.guarded)
            or (change.changed_macros and text.is_cell_again)
            or any(self._as_cling_has_it.get(path, content) != content for path, content in files.items())
            or (self.redefinitions.edits and not names_in(text.inlined).isdisjoint(self.redefinitions.edits))
        )

    def _in_parts(
        self,
        change: Change,
        files: dict[Path, bytes],
        prompt: cling.Prompt | None,
        also: list[str] | None = None,
        *,
        is_asked: bool = True,
    ) -> bool:
        if not self.redefinitions.carry_out(change, prompt or cling.Prompt(), also or [], is_asked=is_asked):
            return False
        self._as_cling_has_it |= {path: None for path in files if self._as_cling_has_it.get(path) != files[path]}
        return True

    def _keep(self, change: Change, text: Text, folders: list[Path], files: dict[Path, bytes]) -> None:
        self.code = change.code
        if files:
            self._including[text.typed] = _Including(text, folders, files, _stamps(files))
        variables = (
            entry for entry in self.code.entries if entry.declaration.kind == "variable" and entry.memory is None
        )
        for entry in variables:
            entry.memory = self.memory_of(entry) if self.is_model(entry) else b""

    def is_model(self, entry: Entry) -> bool:
        """Whether a variable is made with a library whose objects cannot be copied, and never change."""
        if not any(_MODEL_NAMESPACES & each.declaration.mentions for each in self.code.entries):
            return False
        used = (each for each in self.code.needed_for(entry.declaration.names) if each.declaration.names)
        return bool(entry.declaration.names) and any(
            _MODEL_NAMESPACES & each.declaration.mentions or self._opens_models for each in used
        )

    @property
    def _opens_models(self) -> bool:
        directives = (each.declaration for each in self.code.entries if each.declaration.words[:1] == ("using",))
        return any(_MODEL_NAMESPACES & each.mentions for each in directives)

    def memory_of(self, entry: Entry) -> bytes:
        if entry.declaration.conditions or self.code.owner_of(entry):
            return b""
        return cling.memory_of(self.as_compiled(entry.declaration.qualified_name))

    def declare(self, text: str, **traits: Any) -> bool:
        """Declare a text on the user's behalf."""
        return self.take(text, replace(self.origin(), **traits), lambda: bool(ROOT.gInterpreter.Declare(text)))


def _stamps(files: dict[Path, bytes]) -> list[NamedFile | None]:
    return [NamedFile.at("", path) for path in files]


KERNEL_CODE = KernelCode()
