"""Checks one of ROOT's JSON dataset specifications. ROOT itself silently ignores a mistyped key."""

import json
from pathlib import Path
from typing import Any

from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.text import json_text

_GROUPS = {"samples": ("trees", "files", "metadata"), "friends": ("trees", "files")}


def cleaned(path: Path) -> str:
    """Return the specification without the stray spaces that ROOT would take for part of a name."""
    try:
        document = _checked(json_text.table(path.read_text(encoding="utf-8-sig")), (*_GROUPS, "range"), "It")
    except FileNotFoundError:
        raise InputError("there is no such file.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8.") from None
    for group, keys in _GROUPS.items():
        if isinstance(members := document.get(group), dict):
            document[group] = {name: _member(each, keys, f"{name!r} in {group}") for name, each in members.items()}
    return json.dumps(document)


def _member(member: object, keys: tuple[str, ...], what: str) -> dict[str, Any]:
    if not isinstance(member, dict):
        raise InputError(f"{what} is not a dictionary.")
    table = _checked(member, keys, what)
    for key in ("trees", "files"):
        if not (isinstance(names := table.get(key), list) and all(isinstance(name, str) for name in names)):
            raise InputError(f"{what} needs {key!r}, as a list of names.")
        table[key] = list(filter(None, map(str.strip, names)))
    return table


def _checked(table: dict[str, Any], known: tuple[str, ...], what: str) -> dict[str, Any]:
    """Raise for a key that resembles a known one. Any other unknown key may be the user's own note."""
    for key in table.keys() - known:
        if near := suggestion(key.strip().lower(), known):
            raise InputError(f"{what} has the key {key!r}, which ROOT would ignore.{near}")
    return table
