"""The tokens of C++ text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?xs) (?P<comment> //(?:\\\r?\n|[^\n])* | /\*.*?\*/ )
    | (?P<directive> (?m:^)[ \t]*\#(?:\\\r?\n|"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|[^\n])* )
    | (?P<string> (?:u8|[uUL])?(?:R"(?P<mark>[^(\s]*)\(.*?\)(?P=mark)"|"(?:\\.|[^"\\\n])*") )
    | (?P<literal> \.?\d(?:[eEpP][-+]|'\w|[\w.])* | '(?:\\.|[^'\\\n])*' )
    | (?P<name> [^\W\d]\w* )
    | (?P<sign> ::|->|<<|[<=!]=|&&|\.\.\.|\S )"""
)
CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    stop: int


def tokens_of(text: str) -> list[Token]:
    """Return the tokens without comments. A preprocessor's line is one token."""
    found = (Token(match.lastgroup or "", match[0], *match.span()) for match in _TOKEN.finditer(text))
    return [token for token in found if token.kind != "comment"]


def inside(directive: Token) -> list[Token]:
    """Return the tokens after a directive's #, at their places in the whole text."""
    shift = directive.start + directive.text.index("#") + 1
    found = tokens_of(directive.text.partition("#")[2])
    return [each._replace(start=each.start + shift, stop=each.stop + shift) for each in found]


def flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield the tokens, with those inside each directive in its place. An #include has none."""
    for token in tokens:
        if token.kind != "directive":
            yield token
        elif (words := inside(token)) and words[0].text != "include":
            yield from flattened(words)


def after_group(tokens: Sequence[Token], at: int) -> int:
    """Return the position after the bracket that closes the one at `at`, or the end if none does."""
    opening, depth = tokens[at].text, 0
    while at < len(tokens):
        text = tokens[at].text
        if opening == "<" and text in ("(", "{"):
            at = after_group(tokens, at)
            continue
        depth += (text == opening) - (text == CLOSING[opening])
        at += 1
        if not depth:
            break
    return at


def names_in(text: str) -> frozenset[str]:
    return frozenset(token.text for token in flattened(tokens_of(text)) if token.kind == "name")


def literals_in(text: str) -> list[str]:
    """Return the contents of the string literals."""
    strings = (token.text for token in tokens_of(text) if token.kind == "string")
    return [each[each.index('"') + 1 : -1] for each in strings]
