"""Connects the supervisor, and other workers, to the workers that accept no connections from them."""

import asyncio
import secrets
from contextlib import suppress

from distributed import Scheduler, SchedulerPlugin
from distributed.comm.addressing import get_address_host, parse_address
from distributed.comm.core import Comm, CommClosedError
from distributed.comm.tcp import TCP
from tornado.iostream import IOStream, StreamClosedError

from hepdeck_backends.transport import worker_comms

_CALL_BACK_SECONDS = 30
_PIECE_BYTES = 1 << 20


class WorkerRelay(SchedulerPlugin):
    name = "hepdeck-relay"

    def __init__(self, scheduler: Scheduler, *, tries_direct: bool) -> None:
        self._scheduler = scheduler
        self._awaited: dict[str, asyncio.Future[Comm]] = {}
        self._routes = worker_comms.install(self._call_back, tries_direct=tries_direct)
        scheduler.handlers.update({worker_comms.RELAY: self._relay, worker_comms.CALLED_BACK: self._called_back})
        scheduler.handlers.update(hepdeck_is_direct=self._is_direct)
        scheduler.add_plugin(self)

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        """Have the supervisor and all workers probe a new host, and the new worker probe the other hosts."""
        host = get_address_host(worker)
        self._probe(worker)
        others = [min(each["addresses"]) for name, each in scheduler.host_info.items() if name != host]
        scheduler.worker_send(worker, {"op": worker_comms.PROBE, "addresses": others})
        if len(scheduler.host_info[host]["addresses"]) == 1:
            for other in scheduler.workers.keys() - {worker}:
                scheduler.worker_send(other, {"op": worker_comms.PROBE, "addresses": [worker]})

    def _probe(self, address: str) -> asyncio.Future[bool]:
        return self._routes.probe(parse_address(address)[1], **self._scheduler.connection_args)

    async def _is_direct(self, address: str) -> bool:
        return await asyncio.shield(self._probe(address))

    async def _call_back(self, address: str) -> Comm:
        if address not in self._scheduler.workers:
            raise CommClosedError(f"The worker at {address} has left.")
        token = secrets.token_hex(8)
        self._awaited[token] = asyncio.get_running_loop().create_future()
        try:
            self._scheduler.worker_send(address, {"op": worker_comms.CALL_BACK, "token": token})
            return await asyncio.wait_for(self._awaited[token], _CALL_BACK_SECONDS)
        finally:
            del self._awaited[token]

    async def _called_back(self, comm: TCP, token: str) -> None:
        """Hand a worker's connection to whoever asked for it. The scheduler would read it too, once this returns."""
        if (awaited := self._awaited.get(token)) and not awaited.done() and comm.stream:
            closed = asyncio.Event()
            comm.stream.set_close_callback(closed.set)
            awaited.set_result(comm)
            await closed.wait()
        comm.abort()

    async def _relay(self, comm: TCP, address: str) -> None:
        with suppress(OSError):
            worker = await self._call_back(address)
            assert isinstance(worker, TCP)
            if comm.stream and worker.stream:
                await asyncio.gather(_copy(comm.stream, worker.stream), _copy(worker.stream, comm.stream))
            worker.abort()
        comm.abort()


async def _copy(source: IOStream, sink: IOStream) -> None:
    with suppress(StreamClosedError):
        while True:
            await sink.write(await source.read_bytes(_PIECE_BYTES, partial=True))
    source.close()
    sink.close()
