"""A relay in front of an XRootD server that makes it answer as dCache or EOS would, or slowly, or with errors.

Its arguments are PORT, the server's port on this host, and a FOLDER. It reads its `Dialect` from the folder for each
request, and appends the request's name to a file there.
"""

import asyncio
import contextlib
import struct
import sys
from pathlib import Path

from pydantic import BaseModel

DIALECT, REQUESTS = "dialect.json", "requests.txt"

# The numbers are those of the XRootD protocol's specification.
_NAMES = {3010: "open", 3013: "read", 3017: "stat", 3025: "readv", 3030: "read"}
_OK, _ERROR, _STATUS = 0, 4003, 4007
_NOT_FOUND = 3011
_OFFLINE, _READABLE, _HAS_BACKUP = 8, 16, 128
_HANDSHAKE = 20
_REQUEST, _RESPONSE = struct.Struct(">2sH16sI"), struct.Struct(">2sHI")
# An open's response has a handle and two fields on compression before its stat.
_BEFORE_STAT = 12


class Dialect(BaseModel):
    delay: float = 0
    """Seconds before each of the `delayed` requests. A login is answered at once."""
    delayed: list[str] = ["open", "read", "readv"]
    errors: dict[str, tuple[int, str]] = {}
    """The code and the message with which to answer "open", "read" or "readv"."""
    opens_without_times: bool = False
    """dCache's pools give a modification time of 0."""
    namespace: Path | None = None
    """A folder from which to answer stats, as dCache's doors and EOS's head nodes do, in place of redirecting them."""
    is_on_tape: bool = False
    """Whether the namespace says that its files are only on tape."""


def _frame(stream: bytes, status: int, body: bytes) -> bytes:
    return _RESPONSE.pack(stream, status, len(body)) + body


def _own_answer(dialect: Dialect, stream: bytes, name: str, body: bytes) -> bytes | None:
    code, message = dialect.errors.get(name, (0, ""))
    if name == "stat" and dialect.namespace and body:
        path = dialect.namespace / body.decode().partition("?")[0].lstrip("/")
        if path.exists():
            flags = _READABLE + (_OFFLINE + _HAS_BACKUP) * dialect.is_on_tape
            return _frame(stream, _OK, f"0 {path.stat().st_size} {flags} {int(path.stat().st_mtime)}\0".encode())
        code, message = _NOT_FOUND, "No such file"
    return _frame(stream, _ERROR, code.to_bytes(4) + f"{message}\0".encode()) if code else None


class _Connection:
    def __init__(self, folder: Path, to_client: asyncio.StreamWriter, to_server: asyncio.StreamWriter) -> None:
        self._folder = folder
        self._to_client = to_client
        self._to_server = to_server
        self._timeless: set[bytes] = set()

    async def pass_requests(self, client: asyncio.StreamReader) -> None:
        self._to_server.write(await client.readexactly(_HANDSHAKE))
        while True:
            stream, number, _, size = _REQUEST.unpack(header := await client.readexactly(_REQUEST.size))
            body, name = await client.readexactly(size), _NAMES.get(number, "other")
            dialect = Dialect.model_validate_json((self._folder / DIALECT).read_bytes())
            with (self._folder / REQUESTS).open("a") as requests:
                print(name, file=requests)
            if name in dialect.delayed:
                await asyncio.sleep(dialect.delay)
            if name == "open" and dialect.opens_without_times:
                self._timeless.add(stream)
            if answer := _own_answer(dialect, stream, name, body):
                self._to_client.write(answer)
            else:
                self._to_server.write(header + body)

    async def pass_responses(self, server: asyncio.StreamReader) -> None:
        while True:
            stream, status, size = _RESPONSE.unpack(await server.readexactly(_RESPONSE.size))
            body = await server.readexactly(size)
            pages = await server.readexactly(int.from_bytes(body[12:16])) if status == _STATUS else b""
            if stream in self._timeless and status == _OK:
                body = body[:_BEFORE_STAT] + b" ".join([*body[_BEFORE_STAT:].split()[:3], b"0\0"])
            self._timeless.discard(stream)
            self._to_client.write(_frame(stream, status, body) + pages)
            await self._to_client.drain()


async def serve(port: int, server_port: int, folder: Path) -> None:
    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.closing(to_client), contextlib.suppress(OSError, EOFError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", server_port)
            connection = _Connection(folder, to_client, to_server)
            with contextlib.closing(to_server):
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(connection.pass_requests(from_client))
                    tasks.create_task(connection.pass_responses(from_server))

    listener = await asyncio.start_server(relay, port=port)
    print("The relay listens.", flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])))
