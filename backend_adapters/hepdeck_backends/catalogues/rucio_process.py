"""The process that runs Rucio's client. Its argument is SCOPE:NAME, and it prints a Reply."""

import io
import os
import signal
import sys
import time
from contextlib import redirect_stdout
from typing import Any

import requests
from rucio.common import exception

from hepdeck_backends.catalogues.replies import Failure, Listing, Reply, is_outage, is_tls_refusal
from hepdeck_backends.catalogues.rucio_replicas import listed_file
from hepdeck_model.text.urls import redact

_TIMEOUTS = (5, 60)
_DEADLINE_SECONDS = 300
_SIGN_IN = "Check that `rucio whoami` works in a terminal."


class _LastExchange:
    """Notes how the latest HTTP request ended.

    Rucio's exceptions do not tell: a 503 at sign-in is CannotAuthenticate, and an expired proxy is a failed connection.
    """

    def __init__(self) -> None:
        self.status = 0
        self.error: requests.RequestException | None = None
        send = requests.Session.send

        def noting(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> requests.Response:
            self.status, self.error = 0, None
            try:
                response = send(session, request, **options)
            except requests.RequestException as error:
                self.error = error
                raise
            self.status = response.status_code
            return response

        requests.Session.send = noting  # type: ignore[assignment]


def _listing(did: str) -> Listing:
    from rucio.client import Client

    scope, _, name = did.partition(":")
    client = Client(timeout=_TIMEOUTS)
    # list_replicas omits a collection's files that have no replica, and gives nothing for an unknown name.
    pfns: dict[str, Any] = {_did(file): {} for file in client.list_files(scope, name)}
    replicas = client.list_replicas([{"scope": scope, "name": name}], ignore_availability=False)
    pfns |= {_did(file): file["pfns"] for file in replicas}
    return Listing(files=[listed_file(*file) for file in pfns.items()], time=time.time())


def _did(file: dict[str, Any]) -> str:
    return f"{file['scope']}:{file['name']}"


def _failure(error: Exception, last: _LastExchange, host: str, did: str) -> Failure:
    rucio = f"Rucio at {host}"
    if isinstance(error, exception.DataIdentifierNotFound | exception.ScopeNotFound):
        return Failure(kind="missing", message=f"{rucio} has no dataset, container or file {did}.")
    if last.error and is_tls_refusal(last.error):
        return Failure(kind="refused", message=f"The TLS connection to {rucio} fails: {_line(last.error)} {_SIGN_IN}")
    if is_outage(last.status):
        return Failure(kind="down", message=f"{rucio} answers with the error {last.status}.")
    if last.error or isinstance(error, requests.RequestException | TimeoutError):
        return Failure(kind="down", message=f"{rucio} does not answer, or not in full.")
    if isinstance(error, EOFError):
        return Failure(kind="refused", message=f"{rucio} wants you to sign in. {_SIGN_IN}")
    if not last.status:
        return Failure(kind="refused", message=f"Rucio's client is not set up: {_line(error)} {_SIGN_IN}")
    if last.status < 300 and not isinstance(error, exception.RucioException):
        return Failure(kind="down", message=f"{rucio} gives an answer that its client cannot read.")
    advice = f" {_SIGN_IN}" if isinstance(error, exception.CannotAuthenticate) else ""
    return Failure(kind="refused", message=f"{rucio} refuses to list {did}: {_line(error)}{advice}")


def _line(error: Exception) -> str:
    return redact(" ".join(str(error).split()))[:500].removesuffix(".") + "."


def _time_out(*_: object) -> None:
    raise TimeoutError


def _reply(did: str) -> Reply:
    last, host, vo = _LastExchange(), "", ""
    try:
        from rucio.common.config import config_get  # the import already fails for a faulty configuration

        host = redact(config_get("client", "rucio_host"))
        vo = os.environ.get("RUCIO_VO") or config_get("client", "vo", raise_exception=False, default="")
        outcome: Listing | Failure = _listing(did)
    except Exception as error:
        outcome = _failure(error, last, host, did)
    return Reply(server=f"{host} {vo}", outcome=outcome)


def main() -> None:
    signal.signal(signal.SIGALRM, _time_out)
    signal.alarm(_DEADLINE_SECONDS)
    with redirect_stdout(io.StringIO()):
        reply = _reply(sys.argv[1])
    sys.stdout.buffer.write(reply.model_dump_json().encode())


if __name__ == "__main__":
    main()
