"""Sentences that tell why a cluster lacks workers."""

from collections import Counter
from collections.abc import Iterator, Sequence

from distributed.scheduler import WorkerState

from hepdeck_backends.supervisor.jobs.job_queue import TrackedJob
from hepdeck_model.clusters import JobStatus


def waits(jobs: Sequence[JobStatus]) -> Iterator[str]:
    counts = Counter(
        (job.state, job.reason) for job in jobs if job.state == "held" or (job.state == "queued" and job.reason)
    )
    for (state, reason), count in sorted(counts.items(), key=lambda wait: wait[0][0])[:5]:
        yield f"{count} job{'s are' if count > 1 else ' is'} {state}: {reason or 'no reason is given'}"


def not_connected(jobs: Sequence[TrackedJob]) -> str | None:
    if not jobs:
        return None
    first = jobs[0]
    where = f" on {first.report.node}" if first.report.node else ""
    return (
        f"{first.name}{where}{_and_more(jobs)} has started, but has not connected yet. "
        f"Its set-up may be slow, or a firewall may block {first.spec.launch.scheduler}."
    )


def silence(workers: Sequence[WorkerState]) -> str | None:
    if not workers:
        return None
    return f"{workers[0].name} at {workers[0].host}{_and_more(workers)} has fallen silent. Its node may be cut off."


def _and_more(items: Sequence[object]) -> str:
    return f", like {len(items) - 1} more," if len(items) > 1 else ""


def end_of(job: JobStatus) -> str:
    if job.id is None:
        return f"{job.name} was rejected: {job.reason}"
    code = "" if job.exit_code is None else f" with exit code {job.exit_code}"
    reason = f": {job.reason}" if job.reason else "."
    log = f"\n{job.log_tail}" if job.log_tail else ""
    return f"{job.name} ({job.id}) ended{code}{reason}{log}"
