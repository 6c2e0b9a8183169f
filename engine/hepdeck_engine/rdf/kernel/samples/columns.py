"""Turns a user's column name or C++ into a column of numbers."""

import re
from typing import Any

from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

_COLLECTION = re.compile(r"(?:ROOT::(?:VecOps::)?RVec|(?:std::)?(?:vector|array))<\s*([^,]+?)\s*(?:,\s*\d+\s*)?>")
_REAL = re.compile(r"(?i)(?:long )?(?:float|double)(?:\d*_t)?")
_INTEGER = re.compile(r"(?i)(?:std::)?(?:(?:unsigned|signed|u?(?:bool|char|short|int|long|size)\d*(?:_t)?) ?)+")


def element_type(kind: str) -> str:
    """Return the type of a collection's elements, or any other type as it is."""
    collection = _COLLECTION.fullmatch(kind)
    return collection[1] if collection else kind


def is_integer(kind: str) -> bool:
    return bool(_INTEGER.fullmatch(kind))


def is_number(kind: str) -> bool:
    return is_integer(kind) or bool(_REAL.fullmatch(kind))


def as_operand(column: str) -> str:
    """Return a column's name for use in C++, where RDataFrame would read a name such as a-b as a difference."""
    if not re.fullmatch(r"[^\W\d][\w.]*", column):
        raise InputError(
            f"The column {column!r} cannot be multiplied with another weight, since its name reads as C++."
        )
    return column


class Columns:
    """A dataframe that gains columns, and the calls that have added them."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.calls: list[tuple[str, tuple[str, ...]]] = []

    def call(self, role: str, name: str, *arguments: str) -> None:
        """`role` names the call's expression in an error, as "filter" does."""
        try:
            self.frame = getattr(self.frame, name)(*arguments)
        except InputError as error:
            if "does not evaluate to bool" in str(error):
                raise InputError(
                    "The filter must be true or false for a whole entry, as n > 0 and Any(pt > 20) are. "
                    "To choose among a collection's values, write pt[pt > 20] as the expression."
                ) from None
            why = str(error).partition(" cannot be booked: ")[2] or error
            raise InputError(f"The {role} cannot be used: {why}") from None
        self.calls.append((name, arguments))

    def define(self, role: str, name: str, code: str) -> str:
        """Define a column under `name`, or under a name like it that is free, and return that."""
        while self.frame.HasColumn(name):
            name += "_"
        self.call(role, "Define", name, code)
        return name

    def numbers(self, role: str, name: str, text: str, *, is_column: bool = False) -> str:
        """Return the column that `text` names, or else one defined by it.

        Give that column to actions only. In an expression, even under an alias, ROOT misreads a name such as 2*pt.
        """
        if self.frame.HasColumn(text):
            column = text
        elif is_column or re.fullmatch(r"[A-Za-z_]\w*", text):
            raise InputError(f"There is no column {text!r}.{suggestion(text, map(str, self.frame.GetColumnNames()))}")
        else:
            column = self.define(role, name, text)
        if not is_number(self._element(column)):
            kind = self.frame.GetColumnType(column)
            raise InputError(f"{text} is a {kind}. A histogram takes numbers, or a collection of numbers.")
        return column

    def is_integer(self, column: str) -> bool:
        return is_integer(self._element(column))

    def is_collection(self, column: str) -> bool:
        return bool(_COLLECTION.fullmatch(str(self.frame.GetColumnType(column))))

    def check_weight(self, weight: str, values: list[str]) -> None:
        if self.is_collection(weight) and not any(map(self.is_collection, values)):
            raise InputError("The weight is a collection, but an entry has one value to plot. Give it one weight.")

    def _element(self, column: str) -> str:
        return element_type(str(self.frame.GetColumnType(column)))
