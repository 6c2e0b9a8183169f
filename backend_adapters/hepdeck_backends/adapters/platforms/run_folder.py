"""One run's objects in a vault. Its lease says that the run goes on: when that is gone, all who work for it stop."""

import time

from hepdeck_backends.adapters.platforms.sealed_bucket import Vault
from hepdeck_engine.worker.slot import TaskCancelledError

RUNS = "runs/"
LEASE = "lease"


class Folder:
    def __init__(self, vault: Vault, run: str) -> None:
        self.vault = vault
        self.run = run
        self.prefix = f"{RUNS}{run}/"

    def renew_lease(self) -> None:
        self.vault.put(self.prefix + LEASE, str(time.time()).encode())

    def lease(self) -> str | None:
        """Differs after each renewal."""
        return self.vault.stamp(self.prefix + LEASE)

    def end_lease(self) -> None:
        """Comes before the rest is removed."""
        self.vault.delete([self.prefix + LEASE])

    def put(self, name: str, content: bytes) -> None:
        self.vault.put(self.prefix + name, content)
        self.keep_only_if_leased(self.prefix + name)

    def claim(self, name: str) -> bool:
        is_ours = self.vault.claim(self.prefix + name)
        self.keep_only_if_leased(self.prefix + name)
        return is_ours

    def keep_only_if_leased(self, written: str) -> None:
        """If the lease is there after a write, the clearing up is still to come. If not, it may have passed."""
        if self.lease() is None:
            self.vault.delete([written])
            raise TaskCancelledError

    def get(self, name: str) -> bytes:
        return self.vault.get(self.prefix + name)

    def names(self, prefix: str) -> list[str]:
        """The oldest first."""
        found = sorted(self.vault.listing(self.prefix + prefix), key=lambda each: each.modified)
        return [each.name.removeprefix(self.prefix) for each in found]

    def delete(self, names: list[str]) -> None:
        self.vault.delete(self.prefix + name for name in names)
