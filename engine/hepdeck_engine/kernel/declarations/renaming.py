"""Cling cannot define a name twice, so in the kernel each later definition of a name gets a suffix."""

import re
from collections.abc import Container, Mapping

from hepdeck_engine.kernel.declarations.tokens import Token, flattened, tokens_of

_SUFFIX = "_hepdeck_edit"
_NOTHING = Token("", "", 0, 0)


def with_suffix(name: str, edit: int) -> str:
    return f"{name}{_SUFFIX}{edit}" if edit else name


def without_suffixes(text: str) -> str:
    return re.sub(rf"{_SUFFIX}\d+", "", text)


def renamed(text: str, edits: Mapping[str, int], scopes: Container[str], kept: Container[str] = ()) -> str:
    """Give each name in `edits` its suffix.

    Members stay, as do names that are qualified by anything but `scopes`, and unqualified ones in `kept`.
    """
    tokens = [_NOTHING, _NOTHING, *flattened(tokens_of(text))]
    parts, done = [], 0
    for scope, before, token in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.kind != "name" or token.text not in edits or before.text in (".", "->"):
            continue
        if before.text == "::" and (scope.kind == "name" or scope.text == ">") and scope.text != "return":
            applies = scope.text in scopes or scope.text == token.text
        else:
            applies = before.text == "::" or token.text not in kept
        if applies:
            parts += [text[done : token.start], with_suffix(token.text, edits[token.text])]
            done = token.stop
    return "".join([*parts, text[done:]])
