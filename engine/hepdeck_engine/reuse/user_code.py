"""What the user's own C++ means for reuse."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from hepdeck_engine.reuse.tokens import is_name, tokens_of
from hepdeck_engine.tasks import UserCode
from hepdeck_model.errors import InputError

_INCLUDE = re.compile(r"(?m)^\s*#\s*include\s*(\S+)")
_STANDARD = re.compile(r"<(\w+|(math|stdio|stdlib|stdint|stddef|string|assert|float|limits)\.h)>")
_DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:\\\n|.)*")
_MACRO = re.compile(r"(?m)^\s*#\s*define\s+(\w+)")
_LIBRARY_NAMES = ("std::", "ROOT::", "TMath::")

_vouched: set[str] = set()


def pure(*names: str) -> None:
    """Vouch for your own C++ functions, so that results which depend on them can be reused.

    Each must depend only on its arguments and on the distributed code and files, and must change nothing. One that
    draws random numbers, counts its calls, changes an argument or reads any other file is not pure.
    """
    if not names or not all(isinstance(name, str) and is_name(name) for name in names):
        raise InputError("pure takes the names of C++ functions, as in hepdeck.pure('top_mass', 'jets::corrected').")
    _vouched.update(names)


@dataclass(frozen=True)
class Trust:
    digest: str = ""
    """Of all the code. If some of it is out of our sight, it holds for this kernel only."""
    vouched: frozenset[str] = frozenset()
    declared: frozenset[str] = frozenset()
    """The names, without their namespaces, to which the code may give a meaning."""
    touches_all: bool = False
    """Whether it could change the meaning of an expression that uses none of its names."""

    def is_vouched(self, name: str) -> bool:
        return name.removeprefix("::") in self.vouched

    def shadows(self, name: str) -> bool:
        return name.rpartition("::")[2] in self.declared


def trust_in(code: UserCode, is_roots_header: Callable[[str], bool]) -> Trust:
    files = dict(code.files)
    texts, waiting, is_opaque = list(code.declarations), list(code.headers), bool(code.initialize)
    seen: set[str] = set()
    scanned = 0
    while waiting or scanned < len(texts):
        if waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                texts.append(files[name].decode("latin-1"))
            continue
        for included in _INCLUDE.findall(texts[scanned]):
            path = included.strip('<>"')
            if PurePosixPath(path).name == path and path in files:
                waiting.append(path)
            elif not (_STANDARD.fullmatch(included) or is_roots_header(path)):
                is_opaque = True
        scanned += 1
    declared = frozenset(name for text in texts for name in _declared(text))
    counted = code if is_opaque else replace(code, kernel=None)
    # Not UserCode.digest: a pickle differs with the sharing of its strings.
    digest = hashlib.sha256(repr(replace(counted, files=_digests(counted))).encode()).hexdigest()
    return Trust(digest, frozenset(_vouched), declared, is_opaque or bool(code.libraries) or "operator" in declared)


def _digests(code: UserCode) -> tuple[tuple[str, bytes], ...]:
    return tuple((name, hashlib.sha256(content).digest()) for name, content in code.files)


def _declared(text: str) -> Iterator[str]:
    """What is named outside all brackets and initial values, which includes every function that is declared."""
    yield from _MACRO.findall(text)
    tokens = [";", ";", *tokens_of(_DIRECTIVE.sub("", text)), ";"]
    hides: list[bool] = []
    in_value = False
    for at, token in enumerate(tokens):
        if token in "({":
            is_scope = token == "{" and ("namespace" in tokens[at - 2 : at] or tokens[at - 2] == "extern")
            hides.append(not is_scope)
        elif token in ")}":
            del hides[-1:]
            in_value = in_value and token == ")"
        elif token == "operator":
            yield token
        elif not any(hides):
            # The = of a template's default is no initial value.
            in_value = token == "=" or (in_value and token not in ";>")
            is_use = in_value or token.startswith(_LIBRARY_NAMES) or tokens[at - 1] in "<,"
            if is_name(token) and not is_use and tokens[at + 1 : at + 2] in (["("], ["="], [";"], ["{"], [":"]):
                yield token.rpartition("::")[2]
