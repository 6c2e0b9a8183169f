"""Feeds made-up runs to a real cluster's scheduler, by the ways that workers and kernels use. It starts no ROOT.

`python -m benchmarks.parts.feeder CLUSTER WORKERS KIND:TASKS:SECONDS ...` prints the record of each run as it ends.
"""

import random
import sys
import time
import uuid
from collections.abc import Iterator
from typing import Any

from distributed import Client, Scheduler

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import dask_settings, tls
from hepdeck_model.records import Advice, RunRecord, Subject, TaskRecord, WorkerSample

_TICK = 0.1
_BYTES = 4_000_000
_ENTRIES = 150_000
_MERGED = 8
_URL = "root://origin.example//store/mc/RunIISummer20UL18NanoAODv9/TTToSemiLeptonic/<i>{}.root"
_ERROR = '=1+1: the origin says <img src="x"> is not there'
_SUBJECT = Subject(notebook="top.ipynb", dataset="<i>ttbar", results="$m_{t}$, Count", analysis="made up")
_READS: dict[str, dict[str, Any]] = {
    "cold": {"bytes_from_origin": _BYTES},
    "warm": {"bytes_from_cache": _BYTES, "bytes_from_bucket": _BYTES // 4, "bytes_from_xcache": _BYTES // 8},
    "failed": {"bytes_from_cache": _BYTES // 2, "bytes_from_origin": _BYTES, "cache_faults": 1, "opens_unchecked": 1},
}


class _Run:
    """Every worker does tasks of equal length back to back, each a little after the one before."""

    def __init__(self, cluster: str, workers: int, kind: str, tasks: int, seconds: float) -> None:
        self._workers, self._kind, self._tasks = workers, kind, tasks
        self._length = seconds * workers / (tasks + workers)
        self._random = random.Random(0)
        self._done = self._samples = 0
        self.record = RunRecord(
            id=uuid.uuid4().hex,
            cluster=cluster,
            subject=_SUBJECT,
            state="running",
            started=time.time(),
            files=tasks,
            chunks=tasks,
        )

    def events(self) -> Iterator[tuple[str, str]]:
        """Yield the events that have come due since the last call."""
        elapsed = time.time() - self.record.started
        while self._done < self._tasks and self._start(self._done) + self._length <= elapsed:
            task = self._task(self._done)
            self.record = self.record.plus(task)
            self._done += 1
            yield dask_settings.TASKS, task.model_dump_json()
        while self._samples <= elapsed * self._workers:
            yield dask_settings.SAMPLES, self._sample(self._samples % self._workers).model_dump_json()
            self._samples += 1
        changes: dict[str, Any] = {"seconds": elapsed, "chunks_done": self._done, "entries": self._done * _ENTRIES}
        if self._done == self._tasks and self._kind == "failed":
            changes |= {"state": "failed", "error": _ERROR}
        elif self._done == self._tasks:
            advice = Advice(
                bound_by="cpu", more_workers_help=True, text="Workers were busy computing. More would help."
            )
            changes |= {"state": "done", "advice": advice}
        self.record = self.record.model_copy(update=changes)

    def _start(self, index: int) -> float:
        return index * self._length / self._workers

    def _task(self, index: int) -> TaskRecord:
        common: dict[str, Any] = {
            "run": self.record.id,
            "worker": f"worker-{index % self._workers + 1}",
            "started": self.record.started + self._start(index),
            "seconds": self._length * self._random.uniform(0.85, 1),
            "cpu_seconds": self._length / 2,
            "memory": 450_000_000,
        }
        if index % (_MERGED + 1) == _MERGED and index < self._tasks - 1:
            return TaskRecord(id=f"merge-{index}", kind="merge", **common)
        return TaskRecord(
            id=f"chunk-{index}",
            kind="chunk",
            url=_URL.format(index),
            stop=_ENTRIES,
            entries=_ENTRIES,
            open_seconds=self._length / 8,
            compile_seconds=self._length / 2 * (index < self._workers),
            error=_ERROR if self._kind == "failed" and index == self._tasks - 1 else None,
            **common,
            **_READS[self._kind],
        )

    def _sample(self, worker: int) -> WorkerSample:
        now, load = time.time(), self._random.uniform(0.6, 1)
        rates = {
            f"{source}_rate": load * _READS[self._kind].get(f"bytes_from_{source}", 0) / self._length
            for source in ("cache", "bucket", "xcache", "origin")
        }
        index = self._done + (worker - self._done) % self._workers
        is_busy = index < self._tasks
        return WorkerSample.model_validate(
            {
                "worker": f"worker-{worker + 1}",
                "time": now,
                "ready": True,
                # The first worker's sample tells the time, from which a page can work out how old the sample is.
                "cpu": load if worker else now % 10,
                "memory": int(4e8 + 1e8 * load),
                "network_rate": rates["origin_rate"] + 1e5,
                "task": f"chunk-{index}" if is_busy else None,
                "task_started": min(now, self.record.started + self._start(index)) if is_busy else None,
                **rates,
            }
        )


def _log(events: list[tuple[str, str]], dask_scheduler: Scheduler) -> None:
    for topic, event in events:
        dask_scheduler.log_event(topic, event)


def main() -> None:
    name, workers, *runs = sys.argv[1:]
    files = ClusterDirectory(name)
    with Client(clusters.reachable(files)[1], security=tls.security(files.tls_file)) as client:
        for kind, tasks, seconds in (run.split(":") for run in runs):
            run = _Run(name, int(workers), kind, int(tasks), float(seconds))
            client.sync(client.scheduler.hepdeck_begin, run=run.record.id, client=client.id)
            while run.record.state == "running":
                time.sleep(_TICK)
                client.run_on_scheduler(_log, list(run.events()))
                client.sync(client.scheduler.hepdeck_report, record=run.record.model_dump_json())
            print(run.record.model_dump_json(), flush=True)


if __name__ == "__main__":
    main()
