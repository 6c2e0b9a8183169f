"""Finds the comparisons with a number in an expression, and writes the expression with other numbers."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hepdeck_engine.kernel.declarations.tokens import Token, tokens_of

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_EQUALITIES = ("==", "!=")
_JOINED = (">=", ">>", "||")
_LOOSER_THAN_AND = frozenset(["||", "or", "?", ":", ",", ";", "=", "return"])
# All that binds more loosely than a comparison, and so ends its operand.
_LOOSER = _LOOSER_THAN_AND | {"&&", "and", "&", "|", "^"}
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_NUMBER = re.compile(
    r"(?i)(?P<whole>0|[1-9]\d*)(?:u?l{0,2}|l{1,2}u)|(?P<real>(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?)[fl]?"
)
_TEMPLATE_ARGUMENTS = re.compile(r"(\w+)\s*(<(?:[\w\s:,*+-]|<[\w\s:,<>*+-]*>)*>)(?=\s*(?:[({&]|::|[A-Za-z_]))")
_LARGEST_EXACT = 2**53

type Span = tuple[int, int]


@dataclass(frozen=True)
class Comparison:
    operator: str
    """As if the quantity stood on the left."""
    value: float
    number: Span
    """The place of the number, with its sign."""
    quantity: Span
    suffix: str
    is_whole: bool
    """Whether the number is written as an integer."""
    is_required: bool
    """Whether the expression is this comparison, or joins it to the rest with && alone."""

    @property
    def span(self) -> Span:
        return min(self.number[0], self.quantity[0]), max(self.number[1], self.quantity[1])

    def literal(self, value: float) -> str:
        """Return `value` in C++. A float stays a float, since `x > 0.8f` and `x > 0.8` differ where x is 0.8f."""
        # A negative integer would wrap around in a comparison with an unsigned column.
        if self.is_whole and value.is_integer() and abs(value) <= _LARGEST_EXACT and (value >= 0 or self.value < 0):
            return f"{int(value)}{self.suffix}"
        is_float = not self.is_whole and (value == 0 or 1e-37 < abs(value) < 1e38)
        text = np.format_float_positional(value + 0.0, trim="0") if 1e-9 < abs(value) < 1e15 else repr(value + 0.0)
        return text + (self.suffix if is_float else "")


def comparisons_in(code: str, columns: Collection[str]) -> list[Comparison]:
    """Return the comparisons of which one side is just a decimal number, in the order of those numbers."""
    tokens = _tokens(code, columns)
    depths, in_loop_heads = _nesting(tokens)
    found = []
    for at, token in enumerate(tokens):
        if token.kind != "sign" or token.text not in _MIRRORED or at in in_loop_heads:
            continue
        left, right = _operand(tokens, depths, at, -1), _operand(tokens, depths, at, 1)
        for number, other, operator in ((right, left, token.text), (left, right, _MIRRORED[token.text])):
            parts = _number([tokens[each] for each in number])
            if parts and any(tokens[each].kind == "name" for each in other):
                is_required = _is_required(tokens, depths, range(left.start, right.stop))
                quantity = tokens[other[0]].start, tokens[other[-1]].stop
                found.append(Comparison(operator, parts[0], parts[1], quantity, parts[2], parts[3], is_required))
    return sorted(found, key=lambda each: each.number)


def required_parts(code: str) -> list[str]:
    """Split an expression at the && that join its conditions. One filter after another then does the same."""
    tokens = _tokens(code, ())
    parts = list(_conjuncts(tokens, _nesting(tokens)[0], range(len(tokens))))
    return [code[tokens[part[0]].start : tokens[part[-1]].stop] for part in parts]


def rewritten(code: str, texts: Mapping[Span, str], part: Span | None = None) -> str:
    """Return the code, or a part of it, with other texts at some places. Of two nested places, the outer one counts."""
    end, stop = part or (0, len(code))
    pieces = []
    for (first, last), text in sorted(texts.items(), key=lambda each: (each[0][0], -each[0][1])):
        if end <= first and last <= stop:
            pieces += [code[end:first], text]
            end = last
    return "".join([*pieces, code[end:stop]])


def _tokens(code: str, columns: Collection[str]) -> list[Token]:
    """The arguments of a template become one token, so that its brackets are not taken for comparisons."""
    templates = [match.span(2) for match in _TEMPLATE_ARGUMENTS.finditer(code) if match[1] not in columns]
    tokens: list[Token] = []
    # RDataFrame's #name, the size of a column, is no directive.
    for token in tokens_of(re.sub(r"#(?=[^\W\d])", "_", code)):
        last = tokens[-1] if tokens else None
        if last and any(start < token.start < stop for start, stop in templates):
            tokens[-1] = Token("template", "", last.start, token.stop)
        elif last and last.stop == token.start and last.text + token.text in _JOINED:
            tokens[-1] = Token("sign", last.text + token.text, last.start, token.stop)
        else:
            tokens.append(token)
    return tokens


def _nesting(tokens: list[Token]) -> tuple[list[int], set[int]]:
    """Return the number of brackets around each token, and the positions of those in the head of a loop."""
    depths: list[int] = []
    in_loop_heads: set[int] = set()
    is_loop: list[bool] = []
    for at, token in enumerate(tokens):
        if token.text in _CLOSING:
            del is_loop[-1:]
        depths.append(len(is_loop))
        if is_loop[-1:] == [True]:
            in_loop_heads.add(at)
        if token.text in _OPENING:
            is_loop.append(bool(at) and tokens[at - 1].text in ("for", "while"))
    return depths, in_loop_heads


def _operand(tokens: list[Token], depths: list[int], at: int, step: int) -> range:
    """Return the positions of the tokens on one side of an operator. Operators of equal rank group from the left."""
    is_equality = tokens[at].text in _EQUALITIES
    ends = _LOOSER if step < 0 and is_equality else _LOOSER | set(_EQUALITIES)
    if step > 0 and not is_equality:
        ends |= set(_MIRRORED)
    end = at + step
    while 0 <= end < len(tokens) and (
        depths[end] > depths[at] or (depths[end] == depths[at] and tokens[end].text not in ends)
    ):
        end += step
    return range(at + 1, end) if step > 0 else range(end + 1, at)


def _number(tokens: list[Token]) -> tuple[float, Span, str, bool] | None:
    """Return the value, the place, the suffix and `is_whole`, if the tokens are one number."""
    while len(tokens) > 2 and (tokens[0].text, tokens[-1].text) == ("(", ")"):
        tokens = tokens[1:-1]
    if [each.text for each in tokens[:-1]] not in ([], ["-"], ["+"]) or not tokens:
        return None
    if not (match := _NUMBER.fullmatch(re.sub(r"(?<=\d)'(?=\d)", "", tokens[-1].text))):
        return None
    digits = match["whole"] or match["real"]
    if (match["whole"] and int(digits) > _LARGEST_EXACT) or float(digits) > 1e300:
        return None
    value = -float(digits) if tokens[0].text == "-" else float(digits)
    return value + 0.0, (tokens[0].start, tokens[-1].stop), match[0][len(digits) :], bool(match["whole"])


def _is_required(tokens: list[Token], depths: list[int], comparison: range) -> bool:
    return comparison in _conjuncts(tokens, depths, range(len(tokens)))


def _conjuncts(tokens: list[Token], depths: list[int], part: range) -> Iterator[range]:
    if not part:
        return
    outer = [at for at in part if depths[at] == depths[part[0]]]
    if [tokens[at].text for at in outer] == ["(", ")"]:
        yield from _conjuncts(tokens, depths, part[1:-1])
        return
    joints = [at for at in outer if tokens[at].text in ("&&", "and")]
    if not joints or any(tokens[at].text in _LOOSER_THAN_AND for at in outer):
        yield part
        return
    for before, after in pairwise([part.start - 1, *joints, part.stop]):
        yield from _conjuncts(tokens, depths, range(before + 1, after))
