"""Turns the engine's advice on an index past a collection's end into a filter for the dataset view's form."""

import re

from hepdeck_engine.expressions import Expression
from hepdeck_model.histograms import Quantity

_ADVICE = re.compile(r'Add a filter before it, such as Filter\("(.+)"\)\.')
_CALL = re.compile(r"""(?<=") of (a Filter|Define\('\w+'\))(?= reads | fails )""")


def advise(error: str, asked: Quantity) -> tuple[str, str | None]:
    """Return `error` in the words of the form, and the whole filter that would avoid it, if one is known."""
    error = _CALL.sub("", error)
    if not (advice := _ADVICE.search(error)):
        return error, None
    condition, present = advice[1], Expression(asked.filter)
    reworded = f"{error[: advice.start()]}Add {condition} to the filter."
    if not asked.filter:
        return reworded, condition
    if present.has_return or re.search("//|;", asked.filter):  # these cannot stand in parentheses
        return reworded, None
    if f'The expression "{present.shown}" reads' in error:
        return reworded, f"{condition} && ({asked.filter})"
    return reworded, f"({asked.filter}) && {condition}"
