"""The base of the app's handlers. Each verb declares who may call it, and that is checked before its body is read."""

import functools
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal, cast

from tornado.http1connection import HTTP1Connection
from tornado.web import HTTPError, RequestHandler, stream_request_body

from hepdeck_model.errors import Error
from hepdeck_model.text.sizes import format_size
from hepdeck_server.api.errors import ErrorResponse, ForbiddenError, NotFoundError, TooLargeError, UnauthenticatedError
from hepdeck_server.api.operation import HandlerMethod, Operation, TypedMethod, send_error_response
from hepdeck_server.facility.database import Database
from hepdeck_server.facility.messages import Caller
from hepdeck_server.facility.state import FacilityState

type Right = Literal["anyone", "user", "admin", "agent", "reporter"]

MAX_BODY = 1_000_000
# A refused body of up to this size is read and dropped, since a client that is still sending may not see the answer.
_MAX_DRAINED_BODY = 64_000_000
_WHO = {"user": "a user", "admin": "an admin", "agent": "an agent", "reporter": "a user or their cluster"}
_ROLES = {"user": ("user", "admin"), "admin": ("admin",), "agent": ("agent",), "reporter": ("user", "admin", "cluster")}
_HEADERS = {
    # JupyterLab's icons write their styles into the page.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


@dataclass(frozen=True)
class Guard:
    """Who may call a verb, and its largest body. It is stored in the attribute `guard` of the handler's method."""

    right: Right
    max_body: int

    def check(self, caller: Caller | None) -> None:
        if self.right == "anyone":
            return
        if caller is None:
            raise UnauthenticatedError("Sign in, or send a valid token in the header `Authorization: token …`.")
        if caller.role not in _ROLES[self.right]:
            raise ForbiddenError(f"Only {_WHO[self.right]} may do this.")

    def check_size(self, size: int) -> None:
        if size > self.max_body:
            raise TooLargeError(f"The body is larger than the {format_size(self.max_body)} that this route takes.")


def parse_id(text: str, what: str) -> int:
    """Parse a segment of a path as the id of a `what`. Anything but a number counts as not found."""
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise NotFoundError(f"There is no such {what}.")
    return int(text)


def set_safe_headers(handler: RequestHandler) -> None:
    handler.clear_header("Server")
    for name, value in _HEADERS.items():
        handler.set_header(name, value)


@stream_request_body
class Handler(RequestHandler):
    def initialize(self) -> None:
        self.facility: FacilityState = self.settings["facility"]
        self.database: Database = self.facility.database
        self.optional_caller: Caller | None = None
        self.rejection: Error | None = None
        self.received = bytearray()
        self._guard: Guard | None = getattr(getattr(self, str(self.request.method).lower(), None), "guard", None)

    @property
    def caller(self) -> Caller:
        """The authenticated caller. In a verb that is open to anyone, use `optional_caller`."""
        assert self.optional_caller
        return self.optional_caller

    async def identify(self) -> Caller | None:
        return await self.facility.authenticator.identify(self)

    def set_default_headers(self) -> None:
        set_safe_headers(self)
        self.set_header("Content-Type", "application/json")
        self.set_header("Cache-Control", "no-store")

    def compute_etag(self) -> None:
        return None

    async def prepare(self) -> None:
        if not self._guard:
            raise HTTPError(HTTPStatus.METHOD_NOT_ALLOWED)
        cast("HTTP1Connection", self.request.connection).set_max_body_size(_MAX_DRAINED_BODY)
        length = self.request.headers.get("Content-Length", "")
        size = int(length[:20]) if length.isdecimal() else 0
        try:
            self.optional_caller = await self.identify()
            self._guard.check(self.optional_caller)
            self._guard.check_size(size)
        except Error as error:
            self.rejection = error
            if size > _MAX_DRAINED_BODY:
                send_error_response(self, error)

    def data_received(self, chunk: bytes) -> None:
        if self._guard and not self.rejection:
            self.received += chunk
            try:
                self._guard.check_size(len(self.received))
            except TooLargeError as error:
                self.rejection = error

    def write_error(self, status_code: int, **details: Any) -> None:
        _, error, _ = details.get("exc_info", (None, None, None))
        message = f"{HTTPStatus(status_code).phrase}."
        if isinstance(error, sqlite3.OperationalError):
            message = f"The app's database fails: {error}."
        elif status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            message = "The app has failed, or cannot reach JupyterHub. Its log tells why."
        self.finish(ErrorResponse(message=message).model_dump_json())


def guarded(right: Right, max_body: int = MAX_BODY) -> Callable[[HandlerMethod], HandlerMethod]:
    """Decorate a verb that writes its own response, so that only callers with `right` reach it."""

    def decorate(method: HandlerMethod) -> HandlerMethod:
        @functools.wraps(method)
        async def verb(handler: Handler, **arguments: Any) -> None:
            if handler.rejection:
                send_error_response(handler, handler.rejection)
            else:
                handler.request.body = bytes(handler.received)
                await method(handler, **arguments)

        vars(verb)["guard"] = Guard(right, max_body)
        return verb

    return decorate


def operation(
    right: Right, status: HTTPStatus = HTTPStatus.OK, max_body: int = MAX_BODY
) -> Callable[[TypedMethod], HandlerMethod]:
    """Decorate a verb that takes and returns shapes, so that only callers with `right` reach it."""

    def decorate(method: TypedMethod) -> HandlerMethod:
        described = Operation.of(method, status)

        @guarded(right, max_body)
        async def respond(handler: Handler, **arguments: Any) -> None:
            await described.respond(handler, arguments)

        vars(respond)["operation"] = described
        return respond

    return decorate
