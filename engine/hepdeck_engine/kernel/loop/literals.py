"""Takes the numbers out of an expression's text, so that a changed number needs no compiling."""

import re
import struct
from fractions import Fraction
from itertools import pairwise

import numpy as np

from hepdeck_engine.expressions import expression_tokens

_WHOLE = re.compile(r"([1-9]\d{0,8})(u?l{0,2})")
_REAL = re.compile(r"((?:\d{1,15}\.\d{0,20}|\.\d{1,20}|\d{1,15}(?=e))(?:e[-+]?\d)?)(f?)")
_WHOLE_TYPES = {"": "int", "u": "unsigned", "l": "long", "ul": "unsigned long", "ll": "long long", "ull": "ULong64_t"}
# Where one of these stands, a number may have to be a constant, or may be read only once.
_NEEDS_CONSTANTS = re.compile(r'\b(const\w*|static|static_assert|thread_local|case|enum|struct|class|using)\b|#|R"')
# The compiler turns some powers into products, which round otherwise. A macro may quote its arguments, or paste them.
_KEEPS_ARGUMENTS = re.compile(r"powf?|Power|assert|[A-Z_][A-Z\d_]+")
_OPERATOR_WORDS = frozenset(
    ["and", "or", "not", "xor", "compl", "bitand", "bitor", "and_eq", "or_eq", "not_eq", "xor_eq"]
)
_TEMPLATE_ARGUMENTS = re.compile(r"\w\s*<[\w\s:,<>+*-]*>")
_ARRAY_DECLARATION = re.compile(r"\b(?!return\b|else\b)\w+\s+\w+\s*(?:\[[^\]]*\]\s*)+")


def without_literals(code: str) -> tuple[str, bytes]:
    """Return the code with a look-up in place of each number that need not be a constant, and those numbers."""
    if _NEEDS_CONSTANTS.search(code):
        return code, b""
    fixed = [match.span() for pattern in (_TEMPLATE_ARGUMENTS, _ARRAY_DECLARATION) for match in pattern.finditer(code)]
    pieces, packed, end = [], b"", 0
    brackets: list[str] = []
    before, starts_element = "", False
    for token in expression_tokens(code):
        text = token[0]
        # A constant in braces may be narrowed.
        stays = "kept" in brackets or starts_element or any(start < token.start() < stop for start, stop in fixed)
        if not stays and (literal := _literal(text.lower())):
            pieces += [code[end : token.start()], f" ::hepdeck::Literal<{literal[0]}>({len(packed) // 8})"]
            packed, end = packed + literal[1].ljust(8, b"\0"), token.end()
        if text in ("(", "[", "{"):
            brackets.append("kept" if _KEEPS_ARGUMENTS.fullmatch(before) else text)
        elif text in (")", "]", "}"):
            del brackets[-1:]
        if text in ("{", ","):
            starts_element = brackets[-1:] == ["{"]
        elif text[0].isalpha() or text[0] in "_)]}":
            starts_element = False
        before = text
    return "".join([*pieces, code[end:]]), packed


def taken_for_functions(code: str) -> list[str]:
    """Return the called names whose arguments `without_literals` changes. None of them may be a macro."""
    called = {
        name[0] for name, after in pairwise(expression_tokens(code)) if after[0] == "(" and name[0].isidentifier()
    }
    return sorted(name for name in called - _OPERATOR_WORDS if not _KEEPS_ARGUMENTS.fullmatch(name))


def _literal(text: str) -> tuple[str, bytes] | None:
    """Return a literal's type and bytes. 0 stays in the text, since it may be a null pointer."""
    if whole := _WHOLE.fullmatch(text):
        return _WHOLE_TYPES[whole[2]], struct.pack("=q" if "l" in whole[2] else "=i", int(whole[1]))
    if not (real := _REAL.fullmatch(text)):
        return None
    if not real[2]:
        return "double", struct.pack("=d", float(real[1]))
    # Rounding to a double first can give the neighbour of the nearest float.
    near = np.float32(float(real[1]))
    candidates = (near, *(np.nextafter(near, np.float32(side)) for side in ("-inf", "inf")))
    return "float", min(candidates, key=lambda each: abs(Fraction(float(each)) - Fraction(real[1]))).tobytes()
