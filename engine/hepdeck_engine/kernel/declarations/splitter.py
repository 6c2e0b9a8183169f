"""Splits C++ text into its declarations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from hepdeck_engine.kernel.declarations.declaration import Declaration, Kind
from hepdeck_engine.kernel.declarations.tokens import Token, after_group, inside, tokens_of

_STATEMENTS = frozenset(["for", "while", "if", "else", "do", "switch", "try", "catch", "{"])
_EXPRESSIONS = frozenset(["return", "new", "delete", "throw"])
_CLASS_KEYS = frozenset(["struct", "class", "union", "enum"])
_TAKING_PARENTHESES = frozenset(["decltype", "__attribute__", "alignas", "noexcept", "R__CLING_PTRCHECK"])
_TYPE_WORDS = frozenset(["const", "unsigned", "signed", "long", "short", "int", "char", "double"])
_SPELLINGS = {
    **{f"RVec{short}": f"RVec < {element} >" for short, element in {"F": "float", "D": "double", "I": "int"}.items()},
    **{f"{name.title()}_t": name for name in ("float", "double", "int", "bool")},
}


class _Head(NamedTuple):
    """What comes before a declaration's parameters, initializer or body."""

    paths: list[list[Token]]
    """Each name, such as a keyword or a type, with its qualifiers. The last is the one that is declared."""
    end: int


@lru_cache(maxsize=256)
def split(text: str) -> tuple[Declaration, ...]:
    """Return the declarations and statements in order. Include guards are dropped, and no file is read."""
    return tuple(_Splitter(text).declarations())


class _Splitter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokens_of(text)
        self._blocks: list[str] = []
        self._conditions: list[str] = []
        """An include guard's is empty."""

    def declarations(self) -> Iterator[Declaration]:
        tokens, at = self._tokens, 0
        while at < len(tokens):
            end = at + 1
            if tokens[at].kind == "directive":
                yield from self._directive(at)
            elif tokens[at].text == "}":
                del self._blocks[-1:]
            elif opened := self._block_at(at):
                self._blocks.append(" ".join(token.text for token in tokens[at : opened - 1]))
                end, block = opened, self._made("namespace", [])
                yield replace(block, names=block.namespaces)
            elif tokens[at].text != ";":
                end = self._end_of(at)
                yield from self._classified(tokens[at:end])
            at = end

    def _made(self, kind: Kind, tokens: Sequence[Token], names: Sequence[str] = ()) -> Declaration:
        body = self._text[tokens[0].start : tokens[-1].stop] if tokens else ""
        words = tuple(token.text for token in tokens)
        conditions = tuple(filter(None, self._conditions))
        return Declaration(kind, body, words, tuple(names), blocks=tuple(self._blocks), conditions=conditions)

    def _directive(self, at: int) -> Iterator[Declaration]:
        token = self._tokens[at]
        command, *rest = [each.text for each in inside(token)] or [""]
        if command in ("if", "ifdef", "ifndef"):
            self._conditions.append("" if self._is_guard(at) else token.text)
        elif command.startswith("el") and self._conditions:
            self._conditions[-1] = f"{self._conditions[-1] or '#if 1'}\n{token.text}"
        elif command == "endif":
            del self._conditions[-1:]
        elif command in ("define", "undef") and rest:
            yield replace(self._made("macro", [token], rest[:1]), blocks=())
        elif command and rest != ["once"]:
            yield self._made("other", [token])

    def _is_guard(self, at: int) -> bool:
        lines = " ".join(" ".join(each.text for each in inside(token)) + ";" for token in self._directives_from(at))
        guard = re.match(r"(?:ifndef|if ! defined)(?: \()? (\w+)(?: \))?; define \1\b([^;]*);( endif)?", lines)
        return bool(guard and not guard[3] and guard[2].strip() in ("", "1"))

    def _directives_from(self, at: int) -> Iterator[Token]:
        for token in self._tokens[at : at + 3]:
            if token.kind != "directive":
                return
            yield token

    def _block_at(self, at: int) -> int | None:
        """Return the position after the brace, if a namespace or a linkage block opens at `at`."""
        opening = " ".join(token.text for token in self._tokens[at : at + 16])
        found = re.match(r'(?:(?:inline )?namespace [\w: ]*|extern "C\S*" )\{', opening)
        return at + len(found[0].split()) if found else None

    def _end_of(self, start: int) -> int:
        tokens, head = self._tokens, _head_of(self._tokens, start)
        at, text = head.end, _text_at(tokens, head.end)
        if text == "(" and head.end == start + 1 and tokens[start].text not in _STATEMENTS:  # a macro may lack a ;
            after = after_group(tokens, at)
            if after < len(tokens) and (tokens[after].kind in ("name", "directive") or tokens[after].text == "}"):
                return after
        ends_at_brace = text == "(" or tokens[start].text in _STATEMENTS
        while at < len(tokens) and (text := tokens[at].text) not in (";", "}"):
            at = after_group(tokens, at) if text in ("(", "[", "{") else at + 1
            if text == "{" and ends_at_brace and _text_at(tokens, at) not in (",", "{", "(", "catch", "else", "while"):
                return at
        return max(start + 1, at + (_text_at(tokens, at) == ";"))

    def _classified(self, tokens: list[Token]) -> Iterator[Declaration]:
        head, words = _head_of(tokens, 0), [token.text for token in tokens]
        keywords = [path[0].text for path in head.paths]
        after, path = _text_at(tokens, head.end), [token.text for token in head.paths[-1]] if head.paths else []
        if words[0] in _STATEMENTS | _EXPRESSIONS or after not in ("(", "=", "{", ";", "[", ",", ":", "") or not path:
            yield self._made("statement", tokens)
        elif words[:2] == ["using", "namespace"] or words[0] == "static_assert" or _is_instantiation(words):
            yield self._made("other", tokens)
        elif "typedef" in keywords:
            yield self._made("type", tokens, [_typedef_name(tokens, head)])
        elif keywords[0] in ("using", "namespace"):
            is_alias = after == "="
            yield replace(self._made("type", tokens, path[-1:]), signature="" if is_alias else " ".join(words))
        elif _CLASS_KEYS.intersection(keywords) and (after in ("{", ":") or keywords[-2:-1] in (["struct"], ["class"])):
            yield self._class(tokens, head)
        elif len(keywords) == 1 and words[0] != "auto" and not (after == "(" and _has_body_or_pointer(tokens, head)):
            yield self._made("statement", tokens)
        elif after == "(" and not _is_initializer(tokens, head.end):
            kind: Kind = "function" if words[-1] == "}" or "=" in words[-3:-2] else "prototype"
            made = self._made(kind, tokens, path[-1:])
            yield replace(made, qualifiers=tuple(path[:-1]), signature=_signature(tokens, head))
        else:
            yield from self._variables(tokens, head)

    def _class(self, tokens: list[Token], head: _Head) -> Declaration:
        words = [token.text for token in tokens]
        named = [path for path in head.paths if path[0].text not in (*_CLASS_KEYS, "final", "template", "const")]
        path = [token.text for token in named[-1]] if named else []
        names = path[-1:]
        if "{" in words:
            opening = words.index("{", head.end)
            closing = after_group(tokens, opening)
            if "enum" in words[:opening] and not {"class", "struct"} & set(words[:opening]):
                names += [words[at] for at in range(opening + 1, closing - 1) if words[at - 1] in ("{", ",")]
            names += [token.text for token in tokens[closing:] if token.kind == "name"][:1]
        made = self._made("type" if "{" in words else "prototype", tokens, names)
        arguments = words[tokens.index(named[-1][-1]) + 1 : head.end] if named else []
        return replace(made, qualifiers=tuple(path[:-1]), signature=" ".join(arguments).removesuffix("final").strip())

    def _variables(self, tokens: list[Token], head: _Head) -> Iterator[Declaration]:
        """Yield each variable by itself, after the type that they share."""
        kind: Kind = "prototype" if tokens[0].text == "extern" and _text_at(tokens, head.end) == ";" else "variable"
        is_wrapped = _text_at(tokens, head.end + 1) in ("*", "&") and tokens[head.end].text == "("
        if is_wrapped or head.paths[-1][0].text == "auto":  # a pointer to a function, or a structured binding
            group = tokens[head.end : after_group(tokens, head.end)] if _text_at(tokens, head.end) in ("(", "[") else []
            yield self._made(kind, tokens, [token.text for token in group if token.kind == "name"])
            return
        path = [token.text for token in head.paths[-1]]
        first = tokens.index(head.paths[-1][0])
        while first and tokens[first - 1].text in ("*", "&", "const"):
            first -= 1
        first += tokens[first].text == "const"
        commas = list(_commas_between_variables(tokens, head.end))
        if not (commas and first):
            yield replace(self._made(kind, tokens, path[-1:]), qualifiers=tuple(path[:-1]))
            return
        shared = self._made(kind, tokens[:first])
        ends = [*commas, len(tokens) - (tokens[-1].text == ";")]
        for start, stop in zip([first - 1, *commas], ends, strict=True):
            own = tokens[start + 1 : stop]
            made = self._made(
                kind, own, [each.text for each in own if each.kind == "name" and each.text != "const"][:1]
            )
            yield replace(made, body=f"{shared.body} {made.body};", words=(*shared.words, *made.words, ";"))


def _text_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].text if at < len(tokens) else ""


def _head_of(tokens: Sequence[Token], at: int) -> _Head:
    paths: list[list[Token]] = []
    is_qualified = False
    while at < len(tokens):
        token, following = tokens[at], _text_at(tokens, at + 1)
        if token.text in _TAKING_PARENTHESES and following == "(":
            paths += [[token]] if token.text == "decltype" else []
            at = after_group(tokens, at + 1)
        elif (token.text, following) == ("[", "[") or (token.text == "<" and paths):
            at = after_group(tokens, at)
        elif token.kind == "name":
            end = at + 1
            if token.text == "operator":
                end += following == "("
                while _text_at(tokens, end) not in ("(", ""):
                    end += 1
            named = token._replace(text="".join(each.text for each in tokens[at:end])) if end > at + 1 else token
            paths[-1:] = [[*paths[-1], named]] if is_qualified else [*paths[-1:], [named]]
            at, is_qualified = end, False
        elif token.text in ("::", "*", "&", "&&", "~", "...") or (token.kind == "string" and paths):
            is_qualified = is_qualified or (token.text == "::" and bool(paths))
            at += 1
        else:
            break
    return _Head(paths, at)


def _is_instantiation(words: list[str]) -> bool:
    return "template" in words[:2] and words[words.index("template") + 1 :][:1] != ["<"]


def _has_body_or_pointer(tokens: list[Token], head: _Head) -> bool:
    """Whether a lone name before a parenthesis starts a constructor, or a pointer to a function, and not a call."""
    is_pointer = [each.text for each in tokens[head.end + 1 : head.end + 5]]
    return (len(head.paths[0]) > 1 and (tokens[-1].text == "}" or tokens[-2].text == "default")) or (
        is_pointer[:1] == ["*"] and is_pointer[2:] == [")", "("]
    )


def _is_initializer(tokens: list[Token], opening: int) -> bool:
    """Whether the parentheses after a name hold values and not parameters."""
    if tokens[-1].text == "}":
        return False
    for part in _parts(tokens[opening + 1 : after_group(tokens, opening) - 1]):
        end = _head_of(part, 0).end
        is_call = _text_at(part, end) == "(" and _text_at(part, end + 1) not in ("*", "&")
        if is_call or part[0].text in ("*", "&", "new") or _text_at(part, end) not in ("", "=", "[", "("):
            return True
    return False


def _parts(tokens: Sequence[Token]) -> list[list[Token]]:
    """Split a list of parameters at its commas."""
    parts: list[list[Token]] = [[]]
    at = 0
    while at < len(tokens):
        end = after_group(tokens, at) if tokens[at].text in ("(", "[", "{", "<") else at + 1
        if tokens[at].text == ",":
            parts.append([])
        else:
            parts[-1] += tokens[at:end]
        at = end
    return list(filter(None, parts))


def _signature(tokens: list[Token], head: _Head) -> str:
    """Return the template's and the function's parameters, without names, defaults and namespaces."""
    closing, types = after_group(tokens, head.end), []
    for part in _parts(tokens[head.end + 1 : closing - 1]):
        parameter = _head_of(part, 0)
        named = [path for path in parameter.paths if path[0].text != "const"]
        name = named[-1][0] if len(named) > 1 and named[-1][0].text not in _TYPE_WORDS else None
        words = [token.text for token in part if token != name]
        words = words[: words.index("=")] if "=" in words else words
        is_constant = "const" in words and {"&", "*"} & set(words)
        kept = [_SPELLINGS.get(word, word) for word in words if word not in ("const", "void")]
        types.append("const " * bool(is_constant) + re.sub(r"(\w+ )?:: ", "", " ".join(kept)))
    template = tokens[: after_group(tokens, 1)] if tokens[0].text == "template" and tokens[1].text == "<" else []
    named_at = next(at for at, token in enumerate(tokens) if token.start == head.paths[-1][-1].start)
    marks = [
        *template,
        *tokens[named_at + 1 : head.end],
        *[each for each in tokens[closing:][:1] if each.text == "const"],
    ]
    result = (
        [token.text for token in tokens[:named_at]]
        if any("enable_if" in each.text for each in tokens[:named_at])
        else []
    )
    is_destructor = named_at > 0 and tokens[named_at - 1].text == "~"
    return " ".join(
        [*"~" * is_destructor, *(token.text for token in marks), *result, f"({', '.join(filter(None, types))})"]
    )


def _typedef_name(tokens: list[Token], head: _Head) -> str:
    if _text_at(tokens, head.end) == "(":
        return _text_at(tokens, head.end + 2)
    return tokens[-2].text if _text_at(tokens, head.end) in ("{", ":") else head.paths[-1][-1].text


def _commas_between_variables(tokens: list[Token], at: int) -> Iterator[int]:
    while at < len(tokens):
        text = tokens[at].text
        if text == "," and re.match(r"[*& ]*(const )?[^\W\d]", " ".join(each.text for each in tokens[at + 1 : at + 5])):
            yield at
        at = after_group(tokens, at) if text in ("(", "[", "{", "<") else at + 1
