"""What a catalogue says about a dataset, in the same form for every catalogue."""

from typing import Literal

import requests
from pydantic import Field

from hepdeck_model.shape import Shape


class ListedFile(Shape):
    name: str
    urls: list[str]
    """The replicas that can be read now, the preferred one first. No URL holds a credential."""
    why_unavailable: str = ""
    """For a file without URLs: the end of a sentence that starts with its name."""


class Listing(Shape):
    files: list[ListedFile]
    time: float
    remarks: list[str] = Field(default_factory=list)


class Failure(Shape):
    kind: Literal["down", "missing", "refused"]
    message: str


class Reply(Shape):
    server: str
    """Tells the catalogue from others of its kind, whose datasets may have the same names."""
    outcome: Listing | Failure


def is_outage(status: int) -> bool:
    """Return whether an HTTP status means that the server cannot answer now, whatever it is asked."""
    return status >= 500 or status in (408, 429)


def is_tls_refusal(error: requests.RequestException) -> bool:
    """Return whether either side has rejected a TLS connection. A server that merely hangs up is down."""
    return isinstance(error, requests.exceptions.SSLError) and "SSLEOFError" not in str(error)
