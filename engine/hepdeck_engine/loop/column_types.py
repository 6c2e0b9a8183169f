"""The types of column that the generated loop holds."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

# For each type of number: NumPy's code for it, and its other names.
_NUMBERS = {
    "bool": ("b1", "Bool_t"),
    "char": ("i1", "Char_t"),
    "signed char": ("i1", "int8_t"),
    "unsigned char": ("u1", "UChar_t", "uint8_t"),
    "short": ("i2", "Short_t", "int16_t"),
    "unsigned short": ("u2", "UShort_t", "uint16_t"),
    "int": ("i4", "Int_t", "int32_t"),
    "unsigned int": ("u4", "UInt_t", "uint32_t", "unsigned"),
    "long": ("i8", "Long_t", "int64_t"),
    "unsigned long": ("u8", "ULong_t", "uint64_t", "size_t"),
    "long long": ("i8", "Long64_t"),
    "unsigned long long": ("u8", "ULong64_t"),
    "float": ("f4", "Float_t"),
    "double": ("f8", "Double_t"),
}
_BY_NAME = {name: number for number, (_, *others) in _NUMBERS.items() for name in (number, *others)}
# Objects of these classes point into no other column, and so stay valid while other entries are evaluated.
_SELF_CONTAINED = re.compile(
    r"ROOT|VecOps|Math|std|__cxx11|RVec|vector|array|pair|tuple|allocator|string|basic_string|char_traits"
    r"|LorentzVector|(PtEtaPhi|PxPyPz)[EM]4D|(Displacement|Position)Vector[23]D|(Cartesian|Polar)[23]D"
    r"|Cylindrical(Eta)?3D|DefaultCoordinateSystemTag|TLorentzVector|TVector[23]|signed|\d+[ul]*"
)


@dataclass(frozen=True)
class ColumnType:
    shape: Literal["Number", "List", "Object"]
    element: str
    """The C++ type of the number, of the list's numbers, or of the object."""

    @property
    def is_flat(self) -> bool:
        return self.shape != "Object"

    @property
    def dtype(self) -> str:
        return _NUMBERS[self.element][0]

    def __str__(self) -> str:
        return f"ROOT::RVec<{self.element}>" if self.shape == "List" else self.element


BOOL = ColumnType("Number", "bool")


@cache
def column_type(name: str) -> ColumnType | None:
    """Return the type that RDataFrame has named so, or None if the generated loop cannot hold it."""
    listed = re.fullmatch(r"(?:ROOT::)?(?:VecOps::)?RVec<(.+)>", name)
    if number := _BY_NAME.get((listed[1] if listed else name).strip().removeprefix("std::")):
        return ColumnType("List" if listed else "Number", number)
    words = re.findall(r"\w+|[^\w\s:<>,]", name)
    is_known = all(word in _BY_NAME or _SELF_CONTAINED.fullmatch(word) for word in words)
    return ColumnType("Object", name) if words and is_known else None
