"""One run's objects in a sealed bucket. The run's lease shows that it is active; without it, its tasks stop."""

import time

from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket
from hepdeck_engine.worker.slot import TaskCancelledError

RUNS = "runs/"
LEASE = "lease"


class RunFolder:
    def __init__(self, bucket: SealedBucket, run: str) -> None:
        self.bucket = bucket
        self.run = run
        self.prefix = f"{RUNS}{run}/"

    def renew_lease(self) -> None:
        self.bucket.put(self.prefix + LEASE, str(time.time()).encode())

    def lease(self) -> str | None:
        """Return a value that changes with each renewal of the lease, or None if the lease has ended."""
        return self.bucket.etag(self.prefix + LEASE)

    def end_lease(self) -> None:
        """End the lease. Call this before removing the run's other objects."""
        self.bucket.delete([self.prefix + LEASE])

    def put(self, name: str, content: bytes) -> None:
        self.bucket.put(self.prefix + name, content)
        self.keep_only_if_leased(self.prefix + name)

    def claim(self, name: str) -> bool:
        is_ours = self.bucket.claim(self.prefix + name)
        self.keep_only_if_leased(self.prefix + name)
        return is_ours

    def keep_only_if_leased(self, written: str) -> None:
        """Undo a write and cancel the task if the lease has ended, since the run's clean-up may have missed it."""
        if self.lease() is None:
            self.bucket.delete([written])
            raise TaskCancelledError

    def get(self, name: str) -> bytes:
        return self.bucket.get(self.prefix + name)

    def names(self, prefix: str) -> list[str]:
        """Return the names of the objects under `prefix`, oldest first."""
        found = sorted(self.bucket.listing(self.prefix + prefix), key=lambda each: each.modified)
        return [each.name.removeprefix(self.prefix) for each in found]

    def delete(self, names: list[str]) -> None:
        self.bucket.delete(self.prefix + name for name in names)
