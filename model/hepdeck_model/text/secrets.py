"""Keeps credentials out of code that is recorded. `redact` would take C++'s `a?b==c:d` for a URL's query."""

import os
import re

from hepdeck_model.text.urls import redact

LEFT_OUT = "LEFT_OUT"

_SECRET_NAME = r"token|secret|passw(?:or)?d|api_?key|access_?key|credential"
_SHORTEST = 8
_URL = re.compile(r"://[^\s\"'<>\\]*(?:(?<==Bearer) [^\s\"'<>\\]*)?")
_SECRETS = re.compile(
    rf"""(?xi)
    (?P<query> ["'] [\w./%=&-]* [?&](?:[\w.-]*(?:authz|token|signature|credential)|sig)= (?!=) )
      (?:Bearer\ )? [^\s"'&\\]+
    | (?P<header> \bBearer(?:\ |%20) ) [\w.~+/=-]{{{_SHORTEST},}}
    | (?P<variable> (?:{_SECRET_NAME}) \w* ["']? (?:\[\])? \s* [=:({{] \s* b? ["'] ) [^\s"'\\]{{{_SHORTEST},}}
    | (?-i: \beyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]* | \b(?:AKIA|ASIA)[A-Z0-9]{{16}}\b )
    | -----BEGIN\ [A-Z ]*PRIVATE\ KEY----- (?s:.*?) -----END\ [A-Z ]*PRIVATE\ KEY-----
    """
)


def is_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name, re.IGNORECASE))


class Scrubber:
    """Removes URLs' queries and passwords, tokens, keys, and the values of this process's secret variables."""

    def __init__(self) -> None:
        named = (value for name, value in os.environ.items() if is_secret_name(name))
        # A path only says where a secret is.
        self._known = [value for value in named if len(value) >= _SHORTEST and not value.startswith(("/", "~"))]
        self.has_removed = False

    def __call__(self, text: str) -> str:
        clean = _URL.sub(lambda url: redact(url[0]), text)
        clean = _SECRETS.sub(lambda found: f"{found[found.lastgroup] if found.lastgroup else ''}{LEFT_OUT}", clean)
        for value in self._known:
            clean = clean.replace(value, LEFT_OUT)
        self.has_removed |= clean != text
        # A file's name may hold bytes that are not UTF-8, and JSON cannot.
        return clean.encode(errors="backslashreplace").decode()
