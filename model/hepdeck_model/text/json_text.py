"""Parses JSON that users have written, with errors that they can act on."""

import json
from collections import Counter
from typing import Any

from hepdeck_model.errors import InputError
from hepdeck_model.text.urls import redact


def table(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        advice = "Save a Python dictionary with json.dump."
        raise InputError(f"This is not valid JSON at {where}: {error.msg.removesuffix(' at')}. {advice}") from None
    except (ValueError, RecursionError):
        raise InputError("This JSON is nested too deeply, or has a number that is too long.") from None
    if not isinstance(document, dict):
        raise InputError("This JSON is not a dictionary.")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"A dictionary has {redact(twice[:200])!r} twice, and one of the two would be lost.")
    return found
