"""Shares out what a process has used among the tasks that were running in it."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, field

from hepdeck_model.records import IoCounters


@dataclass
class Account:
    """A running task, and what it has used so far."""

    slot: int
    label: str
    started: float
    cpu_seconds: float = 0.0
    io: IoCounters = field(default_factory=IoCounters)


class Ledger:
    """The process has one set of counters, so tasks that run at the same time get equal shares."""

    def __init__(self, slots: int) -> None:
        self.accounts: dict[Hashable, Account] = {}
        self.io_by_slot = [IoCounters()] * slots
        self._cpu_seconds = 0.0
        self._io = IoCounters()

    def open(self, key: Hashable, label: str, started: float, taken: Container[int]) -> None:
        """Puts the task in a slot that has no other, if there is one. `taken` are those that the engine is using."""
        slot = min(range(len(self.io_by_slot)), key=lambda slot: slot in taken or self.in_slot(slot) is not None)
        self.accounts[key] = Account(slot, label, started)

    def in_slot(self, slot: int) -> Account | None:
        return next((account for account in self.accounts.values() if account.slot == slot), None)

    def settle(self, cpu_seconds: float, io: IoCounters) -> None:
        """Takes the totals of the process. Bytes that no task read count for the first slot."""
        spent, read = cpu_seconds - self._cpu_seconds, io.minus(self._io)
        self._cpu_seconds, self._io = cpu_seconds, io
        for before, account in enumerate(self.accounts.values()):
            left = len(self.accounts) - before
            share = IoCounters(**{name: getattr(read, name) // left for name in IoCounters.model_fields})
            read = read.minus(share)
            account.cpu_seconds += spent / len(self.accounts)
            account.io = account.io.plus(share)
            self.io_by_slot[account.slot] = self.io_by_slot[account.slot].plus(share)
        self.io_by_slot[0] = self.io_by_slot[0].plus(read)
