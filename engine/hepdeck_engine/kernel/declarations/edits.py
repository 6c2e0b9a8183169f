"""Works out what a text changes in the declared code, and what Cling must compile anew for that."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from hepdeck_engine.kernel.declarations.declaration import Declaration
from hepdeck_engine.kernel.declarations.declared_code import DeclaredCode, Entry, Origin, macros_for, with_macros
from hepdeck_engine.kernel.declarations.splitter import split
from hepdeck_engine.kernel.declarations.tokens import names_in

_NUMBERS = frozenset(["int", "unsigned", "long", "size_t", "float", "double", "bool", "Int_t", "Float_t", "Double_t"])


@dataclass(frozen=True)
class Text:
    """A text that the user gives to Cling."""

    typed: str
    inlined: str
    """The text with the user's headers in it."""
    origin: Origin
    earlier: str | None = None
    """What `inlined` was before, if the text is taken again only because a header has changed."""
    is_cell_again: bool = False


@dataclass
class Change:
    code: DeclaredCode
    """The code after the change."""
    steps: list[Entry] = field(default_factory=list)
    """The text's statements and its new or changed declarations, in order."""
    replaced: dict[Entry, Entry] = field(default_factory=dict)
    """The old entry for each new one that has one."""
    dropped: list[Entry] = field(default_factory=list)
    identities: frozenset[object] = frozenset()
    """Those of all declarations in the text."""
    repeats_itself: bool = False
    """Whether the typed text has a declaration that Cling has already."""
    changed_macros: frozenset[str] = frozenset()


def change_by(text: Text, code: DeclaredCode, edits: Mapping[str, int]) -> Change:
    """`edits` has, for each name that has been replaced, the number of that edit."""
    macros, known = dict(code.macros), {entry.declaration.identity: entry for entry in code.entries}
    typed = {each.identity for each in split(text.typed)}
    declarations = list(with_macros(split(text.inlined), macros))
    before = set(split(text.earlier)) if text.earlier is not None else set()
    change = Change(code, identities=frozenset(each.identity for each in declarations))
    change.changed_macros = frozenset(name for name in code.macros if macros[name] != code.macros[name])
    seen = set()
    for declaration in declarations:
        is_typed, old = declaration.identity in typed, known.get(declaration.identity)
        if declaration.kind == "statement" and not _calls_a_macro(declaration, macros):
            change.steps += [Entry(declaration, text.origin)] if is_typed and text.earlier is None else []
            continue
        if declaration in seen or (old and replace(declaration, macros=()) in before):
            continue
        seen.add(declaration)
        new = Entry.of(
            replace(declaration, kind="other") if declaration.kind == "statement" else declaration, text.origin
        )
        if old and _stays(old, new, edits, is_typed=is_typed):
            change.repeats_itself |= is_typed and declaration.kind in ("function", "variable", "type")
            continue
        change.steps.append(new)
        if old:
            change.replaced[new] = old
    if text.earlier is not None or text.is_cell_again:
        _follow_macros(change, code, macros)
    change.dropped = _dropped(text, code, declarations, change.identities)
    for new, old in change.replaced.items():
        new.born = old.born
    added = (entry for entry in change.steps if entry.declaration.kind != "statement")
    change.code = code.replacing([*change.replaced.values(), *change.dropped], added, macros)
    return change


def affected_by(change: Change, names: Iterable[str]) -> tuple[set[str], set[Entry]]:
    """Return all names that Cling must know anew if it must know `names` anew, and the variables to initialize again.

    A variable of another text keeps its value, as in Python, unless it is a constant or its class has changed.
    """
    code, moved = change.code, set(names)
    variables = {entry for entry in change.steps if entry.declaration.kind == "variable"}
    waiting = list(code.entries)
    while following := {entry for entry in waiting if _follows(entry, moved, change)}:
        moved.update(name for entry in following for name in code.names_of(entry))
        variables.update(entry for entry in following if entry.declaration.kind == "variable")
        waiting = [entry for entry in waiting if entry not in following]
    return moved, variables


def users_of(names: Collection[str], code: DeclaredCode) -> list[Entry]:
    """Return the entries with these names, and all that can reach them."""
    names, found = set(names), []
    while more := [each for each in code.entries if each not in found and _uses(each, names, code)]:
        found += more
        names.update(name for entry in more for name in code.names_of(entry))
    return found


def is_constant(declaration: Declaration) -> bool:
    words = set(declaration.words[: declaration.words.index(declaration.names[0])] if declaration.names else ())
    return "constexpr" in words or ("const" in words and "*" not in words and bool(words & _NUMBERS))


def _uses(entry: Entry, names: set[str], code: DeclaredCode) -> bool:
    return entry.declaration.kind != "namespace" and not names.isdisjoint(
        [*entry.declaration.outer_names, *code.names_of(entry)]
    )


def _follows(entry: Entry, moved: set[str], change: Change) -> bool:
    declaration, code = entry.declaration, change.code
    used = (declaration.outer_names - set(declaration.names)) & moved
    if declaration.kind == "variable" and not code.owner_of(entry):
        is_with_it = declaration.identity in change.identities or is_constant(declaration)
        return bool(used and not entry.origin.is_copy and (is_with_it or used & code.classes.keys()))
    if declaration.kind == "prototype":  # one without a definition is a library's, and must keep its name
        return bool(used) and any(
            each.declaration.kind != "prototype" for each in code.by_name.get(declaration.names[0], ())
        )
    is_renamed = declaration.kind == "type" and not moved.isdisjoint(declaration.names)
    return declaration.kind in ("function", "type", "variable") and bool(used or is_renamed)


def _stays(old: Entry, new: Entry, edits: Mapping[str, int], *, is_typed: bool) -> bool:
    declaration = new.declaration
    if declaration.kind in ("other", "namespace"):
        return True
    # A header's variable that names a ROOT file may be one that writes it.
    files = [[each for each in entry.files if is_typed or each.path.suffix != ".root"] for entry in (old, new)]
    if old.declaration != declaration or files[0] != files[1]:
        return False
    if declaration.kind != "variable" or not is_typed:
        return True
    used = declaration.outer_names - set(declaration.names)
    return not new.origin.is_prompt and all(edits.get(name, 0) <= old.edit for name in used)


def _calls_a_macro(statement: Declaration, macros: Collection[str]) -> bool:
    name = statement.words[0]
    return statement.words[1:2] == ("(",) and (
        name in macros or (name.isupper() and len(name) > 3 and not name.startswith("R__"))
    )


def _is_earlier_run(old: Origin, new: Origin) -> bool:
    return bool(new.cell) and old.cell == new.cell and old.execution != new.execution


def _follow_macros(change: Change, code: DeclaredCode, macros: Mapping[str, tuple[Declaration, ...]]) -> None:
    """Have the declarations that use an edited macro take its new meaning."""
    old_directives = set(macros_for(change.changed_macros, code.macros)) - set(
        macros_for(change.changed_macros, macros)
    )
    for old in code.entries:
        declaration = old.declaration
        if (
            declaration.names
            and old not in change.replaced.values()
            and old_directives.intersection(declaration.macros)
        ):
            new = replace(old, declaration=replace(declaration, macros=macros_for(names_in(declaration.body), macros)))
            change.steps.append(new)
            change.replaced[new] = old


def _dropped(text: Text, code: DeclaredCode, new: Sequence[Declaration], identities: Collection[object]) -> list[Entry]:
    """Return what an edit has taken out of a header, and the overloads that an edited cell has given up."""
    gone = {each.identity for each in split(text.earlier or "") if each.kind not in ("other", "namespace")}
    names = {each.qualified_name for each in new if each.kind == "function"}
    return [
        entry
        for entry in code.entries
        if (declaration := entry.declaration).identity not in identities
        and (
            declaration.identity in gone
            or (declaration.qualified_name in names and _is_earlier_run(entry.origin, text.origin))
        )
    ]
