"""Counts a site's jobs, processes and file descriptors, which must not grow from one quiet moment to the next."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import psutil

from hepdeck_testbed.soak.site import Site, processes

# Connections come and go, and a process that has just been replaced has made few yet.
_SPARE_DESCRIPTORS = 12


@dataclass(frozen=True)
class ResourceCounts:
    jobs: int
    descriptors: dict[str, list[int]]
    """The number of open descriptors in each process, by the process's role."""

    @classmethod
    def of(cls, site: Site) -> Self:
        return cls(len(site.jobs()), {role: list(_counts(each)) for role, each in processes().items()})

    def growth_since(self, earlier: Self) -> Iterator[str]:
        if self.jobs > earlier.jobs:
            yield f"{self.jobs} jobs, and {earlier.jobs} before"
        for role, counts in self.descriptors.items():
            before = earlier.descriptors[role]
            if len(counts) > len(before):
                yield f"{len(counts)} {role} processes, and {len(before)} before"
            elif max(counts, default=0) > max(before, default=0) + _SPARE_DESCRIPTORS:
                yield f"{max(counts)} file descriptors in a {role} process, and {max(before)} before"


def _counts(processes: list[psutil.Process]) -> Iterator[int]:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield process.num_fds()
