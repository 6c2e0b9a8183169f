"""Cross-sections and integrated luminosities, as users type them.

A bare number is refused. Physicists give luminosities in /pb as often as in /fb, and a guess is wrong by a thousand.
"""

import math
import re
import unicodedata

from hepdeck_model.errors import InputError

_PICOBARNS = {"b": 1e12, "mb": 1e9, "ub": 1e6, "nb": 1e3, "pb": 1.0, "fb": 1e-3, "ab": 1e-6}
_NUMBER = r"(?P<number>\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
_UNIT = r"(?P<unit>[munpfa]?b)"
_CROSS_SECTION = [rf"{_NUMBER} ?{_UNIT}"]
_LUMINOSITY = [
    rf"{_NUMBER}(?: ?/ ?| 1/| ?i| ?inv ?){_UNIT}",
    rf"{_NUMBER} ?{_UNIT} ?(?:\^|\*\*)?(?:-1|\{{-1\}}|\(-1\))",
]
_PLAIN_SIGNS = str.maketrans({"\N{GREEK SMALL LETTER MU}": "u", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})


def cross_section_in_pb(text: object) -> float:
    """Return the picobarns in a text such as "831.76 pb" or "48.5fb"."""
    number, unit = _parsed(text, _CROSS_SECTION, "a cross-section", "'831.76 pb' or '48.5 fb'")
    return number * unit


def luminosity_in_inverse_fb(text: object) -> float:
    """Return the inverse femtobarns in a text such as "59.8/fb", "59.8 fb^-1" or "3378 pb-1"."""
    number, unit = _parsed(text, _LUMINOSITY, "a luminosity", "'59.8/fb' or '3378/pb'")
    return number * (_PICOBARNS["fb"] / unit)


def _parsed(text: object, forms: list[str], what: str, examples: str) -> tuple[float, float]:
    """Return the number, and the picobarns in its unit."""
    # NFKC would turn the 10³ of a pasted text into 103, so only the unit's exponent is made plain.
    plain = str(text).replace("\N{SUPERSCRIPT MINUS}\N{SUPERSCRIPT ONE}", "-1").replace("\N{MICRO SIGN}", "u")
    visible = "".join(each for each in plain if unicodedata.category(each) != "Cf")
    plain = " ".join(visible.translate(_PLAIN_SIGNS).lower().split())
    for form in forms:
        if (found := re.fullmatch(form, plain)) and 0 < float(found["number"]) < math.inf:
            return float(found["number"]), _PICOBARNS[found["unit"]]
    raise InputError(f"{text!r} is not {what}. Give a positive number and its unit, as in {examples}.")
