"""A step's arguments, as plain Python values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hepdeck_engine.tasks import Step

type Arguments = tuple[Sequence[Any], Mapping[str, Any]]
"""A step's args and kwargs, with each string as a str and each list of strings as a list."""


def named(arguments: Arguments, *names: str) -> dict[str, Any]:
    """Return all arguments by keyword. `names` are those of the first positions, and later ones get their numbers."""
    args, kwargs = arguments
    return {**{names[at] if at < len(names) else str(at): value for at, value in enumerate(args)}, **kwargs}


def texts_in(values: Sequence[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            yield from texts_in(value)


def takes_every_column(action: Step, arguments: Arguments) -> bool:
    return action.name == "AsNumpy" and not any(texts_in([named(arguments, "columns").get("columns")]))


def column_candidates(action: Step, arguments: Arguments) -> list[str]:
    """Return the texts among an action's arguments that may name a column."""
    args, kwargs = arguments
    if action.name.startswith(("Histo", "Profile")):  # a model's name and title are not columns
        args, kwargs = args["model" not in kwargs :], {key: kwargs[key] for key in kwargs.keys() - {"model"}}
    return list(texts_in([*args, *(kwargs[key] for key in sorted(kwargs))]))
