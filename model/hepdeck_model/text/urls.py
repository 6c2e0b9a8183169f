"""Keeps the credentials in URLs out of records, logs and pages."""

import re

XROOTD_SCHEMES = ("root://", "roots://", "xroot://", "xroots://")
HTTP_SCHEMES = ("http://", "https://", "dav://", "davs://", "pelican://", "osdf://")

# Tokens and signatures travel in queries under many names, so no query is shown at all. ROOT also prints
# URLs without their scheme, hence the match on "?key=".
_QUERY = re.compile(r"\?[\w.%&-]+=(?:Bearer |[^\s\"'<>])*")
_PASSWORD = re.compile(r"(://[^/\s:@]*):[^/\s@]*@")


def redact(text: str) -> str:
    """Return `text`, a URL or a message, without the queries and passwords of the URLs in it."""
    return _PASSWORD.sub(r"\1@", _QUERY.sub("", text))
