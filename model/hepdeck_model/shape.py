"""The base of everything that is sent between processes or stored."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hepdeck_model.errors import InputError

# Words for the faults that pydantic reports in a programmer's terms, by the fault's type.
_WORDS = {
    "missing": "must be given",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    **dict.fromkeys(("string_too_short", "too_short"), "must not be empty"),
    "string_too_long": "may have at most {max_length:,} characters",
    "too_long": "may have at most {max_length:,} items",
    "string_type": "must be text",
    "literal_error": "must be {expected}",
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
}


class Shape(BaseModel):
    """A frozen model that ignores unknown fields, since a cluster may be older or newer than its client."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class UserInput(Shape):
    """A model of user input, in which an unknown field is an error."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @classmethod
    def checked(cls, values: Mapping[str, object]) -> Self:
        """Validate `values`, or raise an InputError that names each field at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                field = ".".join(map(str, fault["loc"]))
                if fault["type"] == "extra_forbidden":
                    faults.append(f"There is no option {field!r}.{suggestion(field, cls.model_fields)}")
                elif field and fault["type"] in _WORDS:
                    faults.append(f"{field}: {_WORDS[fault['type']].format_map(fault.get('ctx', {}))}")
                else:
                    message = fault["msg"].removeprefix("Value error, ")
                    faults.append(f"{field}: {message}" if field else message)
            raise InputError("\n".join(faults)) from None


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return a sentence to append to an error about the mistyped name `typed`, or "" if no known name is close."""
    near = difflib.get_close_matches(typed, list(known), n=1)
    return f" Did you mean {near[0]!r}?" if near else ""
