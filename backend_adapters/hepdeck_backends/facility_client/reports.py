"""Builds the reports on a cluster and its runs. They hold figures and URLs, but no code, subject or error."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from hepdeck_backends.state.cluster_directory import ClusterRecord
from hepdeck_cache.journal.addresses import address_of
from hepdeck_model.clusters import ClusterStatus
from hepdeck_model.facility.clusters import (
    MAX_FILE_USES,
    MAX_REASONS,
    MAX_TEXT,
    ClusterState,
    FileUse,
    QueueReason,
    RunFigures,
)
from hepdeck_model.records import RunRecord, TaskRecord
from hepdeck_model.text.file_lists import MAX_URL_CHARACTERS
from hepdeck_model.text.urls import redact

# With MAX_FILE_USES, this keeps a report within what the facility takes.
_MAX_USE_BYTES = 4_000_000


def state_without_workers(record: ClusterRecord, ended: str | None = None) -> ClusterState:
    """Return the state of a starting or ended cluster. Only the first line of `ended` is sent: a log may follow."""
    return ClusterState(
        name=record.name,
        backend=record.request.backend,
        host=record.host,
        cache=_shown(str(record.cache)),
        started=record.started,
        ended=ended and _shown(ended.partition("\n")[0]),
    )


def running_state(record: ClusterRecord, status: ClusterStatus, idle_seconds: float) -> ClusterState:
    waits = Counter((job.state, job.reason or "") for job in status.jobs if job.state in ("queued", "held"))
    figures = {
        "requested": status.requested,
        "queued": status.queued,
        "workers": status.connected,
        # Our own workers have a core each. Those of an existing scheduler may have more, which count as ready.
        "cores": max(status.connected, status.ready),
        "active_runs": status.active_runs,
        "idle_seconds": max(0, int(idle_seconds)),
        "reasons": [
            QueueReason(state=state, reason=_shown(reason), jobs=jobs)
            for (state, reason), jobs in waits.most_common(MAX_REASONS)
        ],
    }
    return state_without_workers(record).model_copy(update=figures)


def figures_of(run: RunRecord) -> RunFigures:
    return RunFigures.model_validate(run.model_dump(include=set(RunFigures.model_fields)))


def uses_of(tasks: Iterable[TaskRecord], cache: str) -> Iterator[FileUse]:
    """Yield the bytes read of each file, the largest first. `cache` applies to tasks that name no cache."""
    read: defaultdict[tuple[str, str | None], list[int]] = defaultdict(lambda: [0, 0])
    for task in tasks:
        for served in filter(None, task.batched):
            read.setdefault((served, task.cache), [0, 0])
        if task.url and (task.bytes_from_cache or task.bytes_from_origin or task.reused):
            counts = read[task.url, task.cache]
            counts[0] += task.bytes_from_cache
            counts[1] += task.bytes_from_origin
    room = _MAX_USE_BYTES
    for (url, where), (cached, fetched) in heapq.nlargest(MAX_FILE_USES, read.items(), key=lambda use: sum(use[1])):
        # A URL that is a token has no address.
        if (address := address_of(url)) and len(address) <= MAX_URL_CHARACTERS:
            node, _, location = (where or f":{cache}").partition(":")
            use = FileUse(
                url=address,
                cache=_shown(location),
                node=node or None,
                bytes_from_cache=cached,
                bytes_from_origin=fetched,
            )
            if (room := room - len(use.model_dump_json().encode())) < 0:
                return
            yield use


def _shown(text: str) -> str:
    return redact(text)[:MAX_TEXT]
