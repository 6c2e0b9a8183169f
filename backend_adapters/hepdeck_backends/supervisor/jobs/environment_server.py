"""Serves the packed environment to jobs, by HTTPS on the scheduler's own port and under the cluster's key."""

import asyncio
import os
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

from tornado.iostream import IOStream

from hepdeck_backends.environment import archives
from hepdeck_backends.state import node_scratch
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.transport import https
from hepdeck_model.text.sizes import format_size

_PIECE_BYTES = 1 << 20


class EnvironmentServer:
    def __init__(self, launch: WorkerLaunch) -> None:
        """Blocks while it looks through the environment."""
        self._environment = archives.Environment()
        self._folder = node_scratch.find(launch.scratch) or Path.cwd()
        self.bootstrap = self._environment.bootstrap(launch)
        self._shares_sent: dict[IOStream, float] = {}

    def start(self) -> None:
        """Begin to pack. Jobs can wait in the queue meanwhile."""
        self._archive = asyncio.ensure_future(asyncio.to_thread(self._environment.pack, self._folder))
        https.serve(self._respond)

    def progress(self) -> str | None:
        """Describe the packing and sending that is under way. Raises the Error that has ended the packing, if any."""
        if not self._archive.done():
            with suppress(OSError):
                size = self._environment.archive_in(self._folder).with_suffix(".part").stat().st_size
                return f"Packing your environment: {format_size(size)} so far."
            return "Packing your environment."
        size = os.fstat(self._archive.result().fileno()).st_size
        if not (shares := self._shares_sent.values()):
            return None
        nodes = f"{len(shares)} node{'s' * (len(shares) > 1)}"
        return f"Sending your environment to {nodes}: {sum(shares) / len(shares):.0%} of {format_size(size)}."

    async def _respond(self, path: str, stream: IOStream) -> None:
        if path == "/environment.tar.zst":
            await self._send(await asyncio.shield(self._archive), stream)
        elif make := {"/zstd.tar": self._environment.zstd, "/editable.tar": archives.editable_packages}.get(path):
            content = await asyncio.to_thread(make)
            await stream.write(https.header(len(content)) + content)

    async def _send(self, archive: BufferedReader, stream: IOStream) -> None:
        size = os.fstat(archive.fileno()).st_size
        try:
            await stream.write(https.header(size))
            for offset in range(0, size, _PIECE_BYTES):
                self._shares_sent[stream] = offset / size
                await stream.write(await asyncio.to_thread(os.pread, archive.fileno(), _PIECE_BYTES, offset))
        finally:
            self._shares_sent.pop(stream, None)
