"""How many workers a cluster wants, and which jobs give them. Decisions only, no I/O."""

import itertools
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hepdeck_model.clusters import ScaleRequest

_GOLDEN_RATIO = 0.618034
_STEADY_POLL = 30
_LONGEST_POLL = 120


@dataclass(frozen=True)
class LiveJob:
    """A job that is queued or running."""

    name: str
    workers: tuple[int, ...]
    running: bool


@dataclass(frozen=True)
class Change:
    cancel: tuple[str, ...] = ()
    retire: tuple[int, ...] = ()
    """The workers to retire, both in cancelled jobs and in jobs that stay."""
    submit: tuple[tuple[int, ...], ...] = ()


def resize(
    jobs: Sequence[LiveJob], wanted: int, per_job: int, *, fixed_hosts: bool = False, reserved: Collection[int] = ()
) -> Change:
    """Return the change that gives `wanted` workers.

    Queued jobs are removed first, and the highest numbers first; new workers take the lowest free numbers. With
    `fixed_hosts`, workers 1 to `per_job` are on one host, the next `per_job` on another, and no job spans two.
    The numbers in `reserved` belong to workers that are about to leave.
    """
    surplus = sum(len(job.workers) for job in jobs) - wanted
    cancel: list[str] = []
    retire: list[int] = []
    for job in sorted(jobs, key=lambda job: (job.running, -max(job.workers))):
        if surplus <= 0:
            break
        # A running job can retire some of its workers. A queued one is cancelled, and submitted again with fewer.
        leaving = job.workers[-surplus:] if job.running else job.workers
        retire += leaving
        surplus -= len(leaving)
        if leaving == job.workers:
            cancel.append(job.name)
    taken = {number for job in jobs for number in job.workers}.difference(retire).union(reserved)
    numbers = _lowest_free(taken, max(0, -surplus))
    if fixed_hosts:
        hosts = itertools.groupby(numbers, lambda number: (number - 1) // per_job)
        return Change(tuple(cancel), tuple(retire), tuple(tuple(workers) for _, workers in hosts))
    return Change(tuple(cancel), tuple(retire), tuple(itertools.batched(numbers, per_job)))


def _lowest_free(taken: Collection[int], count: int) -> list[int]:
    return list(itertools.islice((number for number in itertools.count(1) if number not in taken), count))


def renewal_age(walltime: float, worker: int) -> float:
    """Return the age at which to submit the successor of the job with this worker: 70 to 90% of the walltime.

    Steps of the golden ratio spread any number of jobs evenly, so that those which started together are not renewed so.
    """
    return walltime * (0.7 + 0.2 * (worker * _GOLDEN_RATIO % 1))


def poll_interval(shortest: float, quiet_seconds: float, *, is_steady: bool) -> float:
    """Return the pause between two queries. It grows with the time for which nothing has changed."""
    return max(shortest, _STEADY_POLL if is_steady else 0, min(quiet_seconds / 4, _LONGEST_POLL))


class Demand:
    """The recent peak demand for workers, so that a pause between two cells does not cost a place in the queue."""

    def __init__(self, memory_seconds: float) -> None:
        self._memory_seconds = memory_seconds
        self._peaks: deque[tuple[float, int]] = deque()

    def note(self, now: float, workers: int) -> None:
        while self._peaks and self._peaks[-1][1] <= workers:
            self._peaks.pop()
        self._peaks.append((now, workers))

    def wanted(self, now: float, scale: ScaleRequest) -> int:
        while self._peaks and self._peaks[0][0] < now - self._memory_seconds:
            self._peaks.popleft()
        if scale.min_workers is None:
            return scale.workers
        return max(scale.min_workers, min(self._peaks[0][1] if self._peaks else 0, scale.workers))
