"""Finds a run's bottleneck from the records of its tasks."""

from dataclasses import dataclass, field

from hepdeck_model.records import Advice, TaskRecord
from hepdeck_model.text.sizes import format_size


@dataclass
class TaskTotals:
    """Totals over a run's tasks. Times are in seconds."""

    compiling: float = 0.0
    computing: float = 0.0
    on_origin: float = 0.0
    waiting: float = 0.0
    bytes_from_origin: int = 0
    chunks: int = 0
    first_start: float = float("inf")
    last_end: float = 0.0
    workers: set[str] = field(default_factory=set)

    def add(self, task: TaskRecord) -> None:
        idle = max(0.0, task.seconds - task.cpu_seconds)
        compiling = min(task.compile_seconds, task.seconds)  # the chunks of a batch take no time of their own
        self.compiling += compiling
        self.computing += max(0.0, task.cpu_seconds - compiling)
        if task.bytes_from_origin > task.bytes_from_cache / 10:
            self.on_origin += idle
        else:
            self.waiting += idle
        self.bytes_from_origin += task.bytes_from_origin
        self.chunks += task.kind == "chunk" and not task.batched
        self.first_start = min(self.first_start, task.started)
        self.last_end = max(self.last_end, task.started + task.seconds)
        self.workers.add(task.worker)


def advise(totals: TaskTotals, seconds: float) -> Advice:
    """Return the advice for a run that took `seconds`, and had at least one task."""
    workers = len(totals.workers)
    # This uses only the length of the tasks' span, since the workers' clocks need not agree with the kernel's.
    before_tasks = max(0.0, seconds - (totals.last_end - totals.first_start))
    start_up = before_tasks + totals.compiling / workers
    longest = max(start_up * workers, totals.on_origin, totals.computing, totals.waiting)
    if longest == start_up * workers:
        text = (
            f"Start-up took {start_up:.1f} s of {seconds:.1f} s: waiting for workers, and compiling. "
            "More workers would not help; the same graph starts sooner the next time."
        )
        return Advice(bound_by="start-up", more_workers_help=False, text=text)
    if longest == totals.on_origin:
        rate = format_size(totals.bytes_from_origin / max(seconds - start_up, 1e-3))
        text = (
            f"Workers mostly waited for the origin, which sent {rate}/s. More workers help only if the network has "
            "room for more; a cache spares the next run this wait."
        )
        return Advice(bound_by="origin", more_workers_help=False, text=text)
    if longest == totals.waiting:
        text = "Workers mostly waited for opens, a disk or shared cores. More on the same nodes would not help."
        return Advice(bound_by="waiting", more_workers_help=False, text=text)
    if totals.chunks > workers:
        text = f"Workers were busy computing. More would help, up to {totals.chunks}: one for each chunk."
    else:
        text = (
            "Workers were busy computing, but each had only one chunk. More would help only with a higher npartitions."
        )
    return Advice(bound_by="cpu", more_workers_help=totals.chunks > workers, text=text)
