"""The names of datasets in catalogues: rucio:SCOPE:NAME and opendata:RECORD."""

import re
from dataclasses import dataclass

from hepdeck_model.errors import InputError
from hepdeck_model.text.urls import redact

_PREFIX = re.compile(r"(?is)\s*(rucio|opendata):(.*)")
_FORMS = {
    "rucio": (r"[^\s:/*?]+:[^\s*?]+", "rucio:SCOPE:NAME, without spaces or wildcards"),
    "opendata": (r"(?:[A-Za-z]+-)?[0-9]+", "opendata:RECORD, where RECORD ends the address of the record's page"),
}


@dataclass(frozen=True)
class CatalogueName:
    catalogue: str
    identifier: str

    def __str__(self) -> str:
        return f"{self.catalogue}:{self.identifier}"


def has_prefix(text: str) -> bool:
    return bool(_PREFIX.match(text))


def is_valid(text: str) -> bool:
    try:
        parse(text)
    except InputError:
        return False
    return True


def parse(text: str) -> CatalogueName:
    shown = repr(redact(text[:300]))
    if not (parts := _PREFIX.match(text)):
        raise InputError(f"{shown} starts with neither rucio: nor opendata:.")
    name = CatalogueName(parts[1].lower(), parts[2].strip())
    pattern, usage = _FORMS[name.catalogue]
    if not (re.fullmatch(pattern, name.identifier) and name.identifier.isprintable()):
        raise InputError(f"{shown} is not of the form {usage}.")
    return name
