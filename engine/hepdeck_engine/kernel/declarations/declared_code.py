"""The declarations that are in force, in an order in which they compile."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from hepdeck_engine.definitions import PythonFunction
from hepdeck_engine.kernel.declarations.declaration import Declaration
from hepdeck_engine.kernel.declarations.tokens import literals_in, names_in

type Macros = Mapping[str, tuple[Declaration, ...]]
"""The directives that define or undefine each macro, since the last one without a condition."""


@dataclass(frozen=True)
class NamedFile:
    """A file whose path is a string in a declaration, as it was at that time."""

    literal: str
    path: Path
    stamp: tuple[int, int]

    @classmethod
    def at(cls, literal: str, path: Path) -> "NamedFile | None":
        with suppress(OSError, ValueError):
            if path.is_file():
                return cls(literal, path.absolute(), (path.stat().st_size, path.stat().st_mtime_ns))
        return None


@dataclass(frozen=True)
class Origin:
    cell: str = ""
    execution: int = 0
    """Tells one execution of the cell from the next."""
    is_prompt: bool = False
    """Whether the text went to ProcessLine, which takes statements too."""
    is_initialization: bool = False
    is_copy: bool = False
    """Whether it declares the copy of a function object, which can be made only once."""
    python: PythonFunction | None = None
    """What a runner calls in place of declaring the text, which holds an address in the kernel."""


@dataclass(eq=False)
class Entry:
    declaration: Declaration
    origin: Origin
    files: tuple[NamedFile, ...] = ()
    born: int = field(default_factory=count().__next__)
    """Its place in time, or that of the first entry that it has replaced."""
    edit: int = 0
    """The number of the kernel's edits when Cling last compiled this."""
    memory: bytes | None = None
    """A variable's bytes just after its initialization, where workers may have to repeat that."""

    @classmethod
    def of(cls, declaration: Declaration, origin: Origin) -> "Entry":
        named = (NamedFile.at(each, Path(each)) for each in literals_in(declaration.body) if "." in each)
        return cls(declaration, origin, tuple(filter(None, named)))


@dataclass(frozen=True)
class DeclaredCode:
    entries: tuple[Entry, ...] = ()
    macros: Macros = field(default_factory=dict)

    @cached_property
    def by_name(self) -> Mapping[str, list[Entry]]:
        """A method that is defined outside its class is listed under the class."""
        found = defaultdict(list)
        for entry in self.entries:
            for name in self.names_of(entry):
                found[name].append(entry)
        return dict(found)

    @cached_property
    def classes(self) -> Mapping[str, Declaration]:
        declarations = (entry.declaration for entry in self.entries)
        return {
            each.names[0]: each for each in declarations if each.kind == "type" and "{" in each.words and each.names
        }

    @cached_property
    def scopes(self) -> frozenset[str]:
        """The names that may qualify a declaration's own: namespaces, their aliases, and plain enumerations."""
        declarations = [entry.declaration for entry in self.entries]
        named = (each.names[:1] for each in declarations if each.words[:1] in (("namespace",), ("enum",)))
        return frozenset().union(*(each.namespaces for each in declarations), *named)

    def owner_of(self, entry: Entry) -> str | None:
        """Return the class of a member that is defined outside it."""
        return next((name for name in entry.declaration.qualifiers if name in self.classes), None)

    def names_of(self, entry: Entry) -> tuple[str, ...]:
        """Return the names that bring the entry with them. One without any is always needed."""
        declaration = entry.declaration
        if owner := self.owner_of(entry):
            return (owner,)
        is_unnamed = any(name.startswith("operator") for name in declaration.names) or (
            declaration.kind != "namespace" and "std" in (*declaration.namespaces, *declaration.qualifiers)
        )
        return tuple(sorted(declaration.mentions & self.classes.keys())) if is_unnamed else declaration.names

    def replacing(self, old: Iterable[Entry], new: Iterable[Entry], macros: Macros) -> "DeclaredCode":
        gone = set(old)
        return DeclaredCode((*(entry for entry in self.entries if entry not in gone), *new), macros)

    def needed_for(self, names: Iterable[str], *, instead: Mapping[Entry, frozenset[str]] | None = None) -> list[Entry]:
        """Return the entries that code with these names may use. `instead` has other names for some to use."""
        names = set(names)
        names |= names_in("\n".join(macros_for(names, self.macros)))
        waiting = [entry for entry in self.entries if not self.names_of(entry)]
        waiting += [entry for name in names for entry in self.by_name.get(name, ())]
        found: set[Entry] = set()
        while waiting:
            if (entry := waiting.pop()) not in found:
                found.add(entry)
                new = (instead or {}).get(entry, entry.declaration.mentions) - names
                names |= new
                waiting += [other for name in new for other in self.by_name.get(name, ())]
        return self.in_order(found)

    def in_order(self, chosen: Iterable[Entry]) -> list[Entry]:
        """Return the entries in the order of their declaration, except that a replacement comes before its users."""
        waiting, ordered = set(chosen), []

        def place(entry: Entry) -> None:
            waiting.discard(entry)
            for earlier in self._required_by(entry):
                if earlier in waiting:
                    place(earlier)
            ordered.append(entry)

        for entry in self.entries:
            if entry in waiting:
                place(entry)
        return ordered

    @cached_property
    def _positions(self) -> Mapping[Entry, int]:
        return {entry: position for position, entry in enumerate(self.entries)}

    def _required_by(self, user: Entry) -> list[Entry]:
        """Return what must come before an entry: all that it names and that came before it or has been replaced."""
        position, declaration = self._positions[user], user.declaration
        names = declaration.outer_names.union(declaration.qualifiers)
        names -= set(declaration.names if declaration.kind == "type" else ())
        named = {each for name in names for each in self.by_name.get(name, ()) if not self.owner_of(each)}
        found = {each for each in named if self._positions[each] < position or each.born < user.born}
        # What an entry names may need the includes and directives of its own text.
        found.update(each for each in self._unnamed if self._positions[each] < position)
        return sorted(found, key=self._positions.__getitem__)

    @cached_property
    def _unnamed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.declaration.kind == "other"]


def with_macros(
    declarations: Iterable[Declaration], macros: dict[str, tuple[Declaration, ...]]
) -> Iterator[Declaration]:
    """Yield the declarations that are no macros, each with those that it uses. `macros` follows the directives."""
    for declaration in declarations:
        if declaration.kind == "macro":
            name, conditions = declaration.names[0], declaration.conditions
            earlier = (each for each in macros.get(name, ()) if conditions and each.conditions != conditions)
            macros[name] = (*earlier, declaration)
        else:
            is_include = declaration.kind == "other" and declaration.body.lstrip().startswith("#")
            yield replace(declaration, macros=macros_for(macros if is_include else declaration.mentions, macros))


def macros_for(names: Iterable[str], macros: Macros) -> tuple[str, ...]:
    """Return the directives for the macros among `names`, after those for the macros that these use."""
    directives: list[str] = []
    seen: set[str] = set()

    def add(name: str) -> None:
        seen.add(name)
        for each in macros[name]:
            for other in sorted(each.mentions & macros.keys()):
                if other not in seen:
                    add(other)
            directives.append(each.text_with(f"#undef {name}\n{each.body}"))

    for name in sorted(macros.keys() & set(names)):
        if name not in seen:
            add(name)
    return tuple(directives)
