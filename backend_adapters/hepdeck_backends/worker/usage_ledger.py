"""Divides a process's CPU time and I/O among the tasks that were running in it."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, field

from hepdeck_model.records import IoCounters


@dataclass
class TaskUsage:
    """A running task, and what it has used so far."""

    slot: int
    label: str
    started: float
    cpu_seconds: float = 0.0
    io: IoCounters = field(default_factory=IoCounters)


class UsageLedger:
    """The running tasks' usage. The process has one set of counters, so concurrent tasks get equal shares."""

    def __init__(self, slots: int) -> None:
        self.usages: dict[Hashable, TaskUsage] = {}
        self.io_by_slot = [IoCounters()] * slots
        self._cpu_seconds = 0.0
        self._io = IoCounters()

    def open(self, key: Hashable, label: str, started: float, taken: Container[int]) -> None:
        """Start counting for a task, in a free slot if there is one. `taken` are the slots that the engine is using."""
        slot = min(range(len(self.io_by_slot)), key=lambda slot: slot in taken or self.in_slot(slot) is not None)
        self.usages[key] = TaskUsage(slot, label, started)

    def in_slot(self, slot: int) -> TaskUsage | None:
        return next((usage for usage in self.usages.values() if usage.slot == slot), None)

    def update(self, cpu_seconds: float, io: IoCounters) -> None:
        """Divide the growth of the process's totals among the tasks. Bytes that no task read count for slot 0."""
        spent, read = cpu_seconds - self._cpu_seconds, io.minus(self._io)
        self._cpu_seconds, self._io = cpu_seconds, io
        for before, usage in enumerate(self.usages.values()):
            left = len(self.usages) - before
            share = IoCounters(**{name: getattr(read, name) // left for name in IoCounters.model_fields})
            read = read.minus(share)
            usage.cpu_seconds += spent / len(self.usages)
            usage.io = usage.io.plus(share)
            self.io_by_slot[usage.slot] = self.io_by_slot[usage.slot].plus(share)
        self.io_by_slot[0] = self.io_by_slot[0].plus(read)
