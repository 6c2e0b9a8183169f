"""Whether a C++ expression is a function of its columns alone, and leaves them as they are.

It errs on one side only: what it does not understand counts as impure.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from hepdeck_engine.reuse import known
from hepdeck_engine.reuse.tokens import is_name, tokens_of
from hepdeck_engine.reuse.user_code import Trust

_ASSIGNMENTS = frozenset(["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="])
_STEPS = ("++", "--")
_AFTER_DECLARED = frozenset("=:{(,);")
_OPERATORS = frozenset([*"+-*/%&|^~!<>?:;,.()[]{}", "&&", "||", "==", "!=", "<=", ">=", *_STEPS, *_ASSIGNMENTS])
_CHANGES_A_COLUMN = "it may change a column"


@dataclass
class Reading:
    columns: set[str] = field(default_factory=set)
    calls_own_code: bool = False
    """Whether it uses a name that the user has vouched for."""
    doubt: str | None = None
    """Why it may not be pure."""


def read_expression(code: str, is_column: Callable[[str], bool], trust: Trust) -> Reading:
    return _Reader(code, is_column, trust).read()


@dataclass(frozen=True)
class _Variable:
    depth: int
    is_own: bool
    """A copy, as opposed to a reference that may be to a column."""


class _Reader:
    def __init__(self, code: str, is_column: Callable[[str], bool], trust: Trust) -> None:
        # Padded, so that every token has neighbours.
        self._tokens = [";", ";", *tokens_of(code), ";", ";"]
        self._is_column = is_column
        self._trust = trust
        self._reading = Reading()
        self._variables: dict[str, _Variable] = {}
        self._declared_at: dict[int, bool] = {}
        self._braces = self._parentheses = 0

    def read(self) -> Reading:
        at = 2
        while at < len(self._tokens) - 2:
            token = self._tokens[at]
            if is_name(token):
                at = self._name(at)
            elif token in _OPERATORS:
                self._operator(at)
            elif not (len(token) > 1 and token[0] in "\"'") and not (
                token.lstrip(".")[:1].isdigit() and "_" not in token
            ):
                self._doubt(f"it holds {token!r}")
            at += 1
        return self._reading

    def _doubt(self, why: str) -> None:
        self._reading.doubt = self._reading.doubt or why

    def _name(self, at: int) -> int:
        """Gives the position of the name's last token."""
        name = self._tokens[at]
        if self._tokens[at - 1] == ".":
            if name in known.CHANGING_MEMBERS:
                self._change_ending_at(at - 2)
            elif name not in known.MEMBERS:
                self._own_name(name)
            return at
        last = at
        while self._tokens[last + 1] == "." and is_name(self._tokens[last + 2]):
            last += 2
        for end in range(last, at - 1, -2):
            if self._is_column(column := "".join(self._tokens[at : end + 1])):
                self._reading.columns.add(column)
                return end
        if known.unqualified(name) in known.TYPES and not self._trust.shadows(name):
            self._note_declaration_after(at)
        elif at in self._declared_at:
            # One in parentheses belongs to the braces that follow.
            self._variables[name] = _Variable(self._braces + (self._parentheses > 0), self._declared_at[at])
        elif name not in self._variables and (self._trust.shadows(name) or not known.is_known(name)):
            self._own_name(name)
        return at

    def _own_name(self, name: str) -> None:
        if self._trust.is_vouched(name):
            self._reading.calls_own_code = True
        else:
            self._doubt(f"{name} is not known to be pure")

    def _note_declaration_after(self, at: int) -> None:
        tokens = self._tokens
        at += 1
        if tokens[at] == "<":
            at = self._partner(at, "<", ">", 1) + 1
        is_copy = True
        while at < len(tokens) - 2 and tokens[at] in ("const", "&", "&&"):
            is_copy = False
            at += 1
        if at < len(tokens) - 2 and is_name(tokens[at]) and tokens[at + 1] in _AFTER_DECLARED:
            self._declared_at[at] = is_copy

    def _operator(self, at: int) -> None:
        before, token, after = self._tokens[at - 1 : at + 2]
        follows_a_value = before in ")]" or (before not in _OPERATORS and before not in ("return", "else", "do"))
        if token in _ASSIGNMENTS:
            if at - 1 not in self._declared_at and (before, token) != ("[", "="):
                self._change_ending_at(at - 1)
        elif token in _STEPS:
            if before == "]" or (follows_a_value and before != ")"):
                self._change_ending_at(at - 1)
            else:
                self._change_starting_at(at + 1)
        elif token == "&":
            # After a cast or a condition, it would take an address.
            is_binary = follows_a_value and not (before == ")" and is_name(after))
            if not (is_binary or at + 1 in self._declared_at or (before, after) == ("[", "]")):
                self._doubt("it may take an address")
        elif token in "()":
            self._parentheses += 1 if token == "(" else -1
        elif token == "{":
            self._braces += 1
        elif token == "}":
            self._braces -= 1
            self._variables = {name: each for name, each in self._variables.items() if each.depth <= self._braces}

    def _change_ending_at(self, at: int) -> None:
        while self._tokens[at] == "]":
            at = self._partner(at, "]", "[", -1) - 1
        self._change_starting_at(at)

    def _change_starting_at(self, at: int) -> None:
        name = self._tokens[at]
        variable = self._variables.get(name)
        # A lambda of its own may return a reference to a column, and so may a ?: or a member.
        is_plain = self._tokens[at - 1] not in (".", "*") and self._tokens[at + 1] != "("
        if not (variable and variable.is_own and is_plain) or self._is_column(name):
            self._doubt(_CHANGES_A_COLUMN)

    def _partner(self, at: int, opening: str, closing: str, step: int) -> int:
        """The bracket that pairs with the one at `at`, or the last place to look."""
        depth = 0
        while 1 < at < len(self._tokens) - 2:
            depth += (self._tokens[at] == opening) - (self._tokens[at] == closing)
            if not depth:
                break
            at += step
        return at
