"""Requests to the facility web app, as the user."""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

from pydantic import ValidationError
from tornado.httpclient import AsyncHTTPClient, HTTPClientError

from hepdeck_model import configuration
from hepdeck_model.configuration_files import search_path
from hepdeck_model.errors import Error, InputError
from hepdeck_model.shape import Shape

TOKEN_VARIABLE = "HEPDECK_FACILITY_TOKEN"
HUB_TOKEN_VARIABLE = "JUPYTERHUB_API_TOKEN"
_TIMEOUT = 10.0


class UnreachableError(Error):
    """The app is down, hangs, or is not what answers at its URL."""


class RefusedError(Error):
    def __init__(self, message: str, status: int = HTTPStatus.UNAUTHORIZED) -> None:
        super().__init__(message)
        self.status = status


class _Refusal(Shape):
    message: str


class Nothing(Shape):
    """An empty reply."""


@dataclass(frozen=True)
class Facility:
    url: str

    @property
    def folder(self) -> str:
        """The name of the facility's directory, in a home that several facilities share."""
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    async def ask[R: Shape](
        self,
        method: str,
        path: str,
        reply: type[R],
        *,
        query: Mapping[str, object] | None = None,
        body: Shape | None = None,
        token: str | None = None,
        timeout_seconds: float = _TIMEOUT,
    ) -> R:
        headers = {"Authorization": f"Bearer {token or _own_token()}", "Content-Type": "application/json"}
        try:
            with closing(AsyncHTTPClient(force_instance=True)) as client:
                answer = await client.fetch(
                    f"{self.url}/api{path}{f'?{urlencode(query)}' if query else ''}",
                    method=method,
                    headers=headers,
                    body=body and body.model_dump_json(),
                    connect_timeout=timeout_seconds,
                    request_timeout=timeout_seconds,
                    follow_redirects=False,  # the token is for this host alone
                    raise_error=False,
                )
        except (OSError, HTTPClientError) as error:
            raise UnreachableError(f"The facility at {self.url} does not answer: {error}.") from None
        try:
            if answer.code < 300:
                return reply.model_validate_json(answer.body or "{}")
            message = _Refusal.model_validate_json(answer.body).message
        except ValidationError:
            raise UnreachableError(f"{self.url} does not answer as a facility does (HTTP {answer.code}).") from None
        if answer.code == HTTPStatus.UNAUTHORIZED:
            raise RefusedError(f"The facility at {self.url} does not accept your token. {_how()}")
        if answer.code < 500:
            raise RefusedError(message, answer.code)
        raise UnreachableError(f"The facility at {self.url} cannot answer now (HTTP {answer.code}). {message}")


def configured() -> Facility | None:
    url = configuration.load().facility().url
    return Facility(url.rstrip("/")) if url else None


def required() -> Facility:
    if not (facility := configured()):
        raise InputError("No facility is configured: the site configuration has no `url` under [facility].")
    return facility


def _token_file() -> Path:
    return next(file.path for file in search_path() if file.layer == "user").with_name("facility-token")


def _how() -> str:
    return f"Put a token for it in {_token_file()} or {TOKEN_VARIABLE}."


def _own_token() -> str:
    """Return the user's token. It is read for each request, so that a running cluster sees a new token file."""
    token = os.environ.get(TOKEN_VARIABLE)
    try:
        token = token or _token_file().read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        token = os.environ.get(HUB_TOKEN_VARIABLE, "")
    except OSError as error:
        raise RefusedError(f"{_token_file()} cannot be read: {error.strerror}.") from None
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        fault = (
            "Your token for the facility is not one word of ASCII" if token else "You have no token for the facility"
        )
        raise RefusedError(f"{fault}. {_how()}")
    return token
