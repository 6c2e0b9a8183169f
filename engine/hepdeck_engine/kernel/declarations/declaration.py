"""One declaration at the level of a namespace, with all that it needs to be declared by itself."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from hepdeck_engine.kernel.declarations.tokens import Token, flattened, literals_in, names_in, tokens_of

type Kind = Literal["function", "variable", "type", "prototype", "namespace", "macro", "statement", "other"]

_NOT_TYPES = frozenset(["return", "else", "do", "new", "delete", "throw", "case", "const", "struct", "class", "enum"])
_ALSO_NOT_TYPES = frozenset(["and", "or", "not", "sizeof", "typename", "static", "inline", "constexpr", "using"])

_TAKING_EXPRESSIONS = frozenset(["RNode", "Define", "Redefine", "DefinePerSample", "Filter", "Vary"])


@dataclass(frozen=True)
class Declaration:
    kind: Kind
    """Aliases count as types. "other" is what defines no name that can be told, such as an #include."""
    body: str = field(compare=False)
    words: tuple[str, ...]
    """The tokens of `body`, so that layout and comments make no difference."""
    names: tuple[str, ...] = ()
    """What it declares. The first is its own name, and others are enumerators or further variables."""
    qualifiers: tuple[str, ...] = ()
    """The classes or namespaces before its name, as in the definition of a method."""
    signature: str = ""
    """What tells it from its overloads and specializations."""
    blocks: tuple[str, ...] = ()
    """The namespaces and linkage blocks around it, each as it opens."""
    conditions: tuple[str, ...] = ()
    """The lines of each #if around it."""
    macros: tuple[str, ...] = ()
    """The directives that give its macros the meaning that they had where it stood."""

    @cached_property
    def namespaces(self) -> tuple[str, ...]:
        named = (block.partition("namespace")[2] for block in self.blocks)
        return tuple(name for each in named for name in each.replace("::", " ").split() if name != "inline")

    @property
    def qualified_name(self) -> str:
        return "::".join([*self.namespaces, *self.qualifiers, *self.names[:1]])

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """A later declaration with the same identity replaces this one."""
        if not self.names or self.kind == "namespace":
            return (self.blocks, self.conditions, self.words)
        return (self.qualified_name, self.kind == "prototype", self.signature, self.conditions)

    @cached_property
    def text(self) -> str:
        return self.text_with(self.body)

    def text_with(self, body: str) -> str:
        """Return `body` in the declaration's namespaces and conditions, after its macros."""
        opening, closing = "".join(f"{block} {{ " for block in self.blocks), "}" * len(self.blocks)
        whole = f"{opening}\n{body}\n{closing}".strip()
        return "\n".join([*self.macros, *self.conditions, whole, *["#endif"] * len(self.conditions)])

    @cached_property
    def mentions(self) -> frozenset[str]:
        """All its names. Those in its strings count too, if it gives strings to a dataframe."""
        names = names_in("\n".join([*self.macros, *self.conditions, self.body]))
        return names.union(*map(names_in, literals_in(self.body))) if names & _TAKING_EXPRESSIONS else names

    @cached_property
    def inner_names(self) -> frozenset[str]:
        """The names of its parameters, local variables and members, as far as their declarations are plain."""
        found, tokens = set(), list(flattened(tokens_of(self.body)))
        for at, (before, token) in enumerate(pairwise(tokens)):
            if token.kind == "name" and _follows_a_type(before, tokens[max(0, at - 2) : at]):
                after = tokens[at + 2].text if at + 2 < len(tokens) else ""
                found.update([token.text] if after in ("=", ";", ",", ")", ":", "{", "[", "(") else [])
        return frozenset(found.difference(self.names))

    @cached_property
    def outer_names(self) -> frozenset[str]:
        """The names in it that may mean other declarations."""
        tokens = [Token("", "", 0, 0), *flattened(tokens_of("\n".join([*self.macros, self.body])))]
        named = (token.text for before, token in pairwise(tokens) if before.text not in (".", "->"))
        return self.mentions.intersection(named) - self.inner_names


def _follows_a_type(before: Token, earlier: list[Token]) -> bool:
    if before.text in ("&", "&&", "*"):  # which could also be an operator
        return any(each.text in ("const", "auto") for each in earlier)
    return before.kind == "name" and before.text not in _NOT_TYPES | _ALSO_NOT_TYPES
