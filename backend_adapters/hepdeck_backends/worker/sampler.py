"""Turns a slot's running totals into a sample of the last second."""

import time
from dataclasses import dataclass

from hepdeck_backends.worker.usage_ledger import TaskUsage
from hepdeck_engine.tasks import describe
from hepdeck_engine.worker.slot import Slot
from hepdeck_model.records import IoCounters, WorkerSample


@dataclass(frozen=True)
class Overhead:
    """A slot's share of what the worker process itself has used."""

    cpu_seconds: float
    memory: int
    bytes_sent: float


class Sampler:
    def __init__(self, slot: Slot, address: str, overhead: Overhead) -> None:
        self._address = address
        self._slot = slot
        self._time = time.monotonic()
        self._cpu = overhead.cpu_seconds
        self._io = IoCounters()
        self._sent = overhead.bytes_sent

    def sample(self, overhead: Overhead, other_io: IoCounters, other: TaskUsage | None) -> WorkerSample:
        """Return the sample since the last call. `other` is another tool's task that counts against this slot."""
        runner_cpu, runner_memory = self._slot.usage()
        now, cpu, totals, busy = time.monotonic(), runner_cpu + overhead.cpu_seconds, self._slot.io(), self._slot.busy
        totals = totals.plus(other_io)
        seconds, io = now - self._time, totals.minus(self._io)
        sample = WorkerSample(
            worker=self._slot.name,
            address=self._address,
            cache=self._slot.cache,
            time=time.time(),
            ready=self._slot.ready,
            cpu=(cpu - self._cpu) / seconds,
            memory=runner_memory + overhead.memory,
            cache_rate=io.bytes_from_cache / seconds,
            bucket_rate=io.bytes_from_bucket / seconds,
            xcache_rate=io.bytes_from_xcache / seconds,
            origin_rate=io.bytes_from_origin / seconds,
            network_rate=(io.bytes_from_origin + io.bytes_checked + overhead.bytes_sent - self._sent) / seconds,
            task=describe(busy.task) if busy else other.label if other else None,
            task_started=busy.started if busy else other.started if other else None,
            run=busy.run if busy else None,
            awaited_server=self._slot.awaited_server(),
        )
        self._time, self._cpu, self._io, self._sent = now, cpu, totals, overhead.bytes_sent
        return sample
