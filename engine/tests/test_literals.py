"""The numbers that are taken out of an expression's text."""

import ctypes
import random
import re
import struct

import pytest

from hepdeck_engine.kernel.loop.literals import without_literals
from hepdeck_engine.kernel.loop.source import source_of
from hepdeck_engine.loop.column_types import BOOL

FORMATS = {"int": "i", "unsigned": "I", "long": "q", "ULong64_t": "Q", "float": "f", "double": "d"}


def taken(code):
    text, packed = without_literals(code)
    found = re.findall(r"Literal<([\w ]+)>\((\d+)\)", text)
    return [(kind, struct.unpack_from(FORMATS[kind], packed, 8 * int(place))[0]) for kind, place in found]


@pytest.mark.parametrize(
    ("code", "numbers"),
    [
        ("pt > 25 && abs(eta) < 2.5", [("int", 25), ("double", 2.5)]),
        (
            "f(x, .5f, 1e3, 7u, 8L, 9ULL)",
            [("float", 0.5), ("double", 1e3), ("unsigned", 7), ("long", 8), ("ULong64_t", 9)],
        ),
        ("ROOT::RVecD{y * 0.5, -1, 2.}", [("double", 0.5)]),
        ("std::get<1>(p) + std::array<float, 2>{}[1]", [("int", 1)]),
        ("pow(x + 1, 2) / 3", [("int", 3)]),
        ("float a[2] = {}; return a[1];", [("int", 1)]),
        ("x1 > 0 && y == 010 && z != 0x1f && w < 3000000000 && v < 1'000 && u < 1.5L && t < 1e-300", []),
        ("name == \"run 2\" || c == '1' /* 5 */ // 6", []),
        ("static const double k = 2; return k * x;", []),
        ("switch (x) { case 1: return 2; } return 3;", []),
    ],
)
def test_only_numbers_that_need_not_be_constants_are_taken(code, numbers):
    assert taken(code) == numbers


def test_changed_numbers_need_no_new_loop():
    one, other = (
        source_of("Define", code, (BOOL,), (BOOL,), 0, "") for code in ("var0 * 25 < 2.4", "var0 * 300 < 1e-2")
    )
    assert (one.name, one.text) == (other.name, other.text)
    assert one.literals != other.literals


def test_a_float_is_the_one_that_the_c_library_reads():
    strtof, chance = ctypes.CDLL(None).strtof, random.Random(1)
    strtof.restype = ctypes.c_float
    just_past_a_tie = "1.00000005960464477540"
    for text in [just_past_a_tie, *(f"{chance.uniform(0, 99):.{chance.randint(1, 18)}f}" for _ in range(300))]:
        assert taken(f"x * {text}f") == [("float", strtof(text.encode(), None))]
