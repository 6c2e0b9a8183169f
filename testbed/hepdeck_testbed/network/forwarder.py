"""The process behind a Relay."""

import asyncio
import contextlib
import json
import mmap
import os
import socket
import sys
from collections.abc import Callable

from hepdeck_testbed.network.link import Link
from hepdeck_testbed.network.loopback import HOST

# This bounds memory when a receiver stalls, and is far more than any link here holds in flight.
_PIECES_IN_FLIGHT = 1024
_BUFFER_BYTES = 1 << 20


async def _sleep_until(time: float) -> None:
    if (wait := time - asyncio.get_running_loop().time()) > 0:
        await asyncio.sleep(wait)


async def _copy(
    source: asyncio.StreamReader, sink: asyncio.StreamWriter, link: Link, count: Callable[[int], None] | None = None
) -> None:
    """Sending goes on while earlier pieces are in flight, so the delay does not limit throughput."""
    in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(_PIECES_IN_FLIGHT)

    async def send() -> None:
        while piece := await source.read(link.piece_size):
            arrival, turn = link.send(len(piece), asyncio.get_running_loop().time()), link.next_turn()
            await in_flight.put((arrival, piece))
            await _sleep_until(turn)
        await in_flight.put((0.0, b""))

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(send())
        while True:
            arrival, piece = await in_flight.get()
            if not piece:
                break
            await _sleep_until(arrival)
            # Count before sending, so that no client ever holds a byte that is not yet counted.
            if count:
                count(len(piece))
            sink.write(piece)
            await sink.drain()
    sink.write_eof()


async def forward(
    listener: int, counter: int, origin_port: int, round_trip: float, rate: float | None, starter: int
) -> None:
    """Serve the socket `listener` until the process `starter` ends.

    The file `counter` holds the bytes sent, and then the count at which to end, or 0.
    """
    total = memoryview(mmap.mmap(counter, 0)).cast("Q")
    up, down = Link(round_trip / 2, rate), Link(round_trip / 2, rate)

    def count(size: int) -> None:
        if 0 < total[1] <= total[0] + size:
            total[1] = 0
            os._exit(0)
        total[0] += size

    async def serve(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        # A fault at either end breaks the connection at the other, as it would without a relay.
        with contextlib.closing(to_client), contextlib.suppress(OSError):
            from_origin, to_origin = await asyncio.open_connection(HOST, origin_port, limit=_BUFFER_BYTES)
            with contextlib.closing(to_origin):
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(_copy(from_client, to_origin, up))
                    tasks.create_task(_copy(from_origin, to_client, down, count))

    await asyncio.start_server(serve, sock=socket.socket(fileno=listener), limit=_BUFFER_BYTES, backlog=512)
    while os.getppid() == starter:  # noqa: ASYNC110 (a change of parent raises no event)
        await asyncio.sleep(0.1)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(forward(**json.loads(sys.argv[1])))
