"""Reads a running cluster's task records, worker samples and runs, for tests."""

from typing import cast

import dask

from hepdeck_backends.client import clusters
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.panels import PanelQuery, RunSummary
from hepdeck_model.records import TaskRecord, WorkerSample
from hepdeck_testbed.errors import ServiceError

type _Event = tuple[float, str]


class Telemetry:
    """The tasks and samples that a cluster has logged since this object was made or last cleared, oldest first.

    They come from the event topics of the supervisor's scheduler, which keep only their latest events. A read raises
    a ServiceError if any has been dropped, so that a test never passes on part of the evidence.
    """

    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        self.clear()

    def clear(self) -> None:
        self._last_cleared = {topic: self._log(topic)[-1:] for topic in (dask_settings.TASKS, dask_settings.SAMPLES)}

    def tasks(self) -> list[TaskRecord]:
        return [TaskRecord.model_validate_json(text) for _, text in self._new(dask_settings.TASKS)]

    def samples(self) -> list[WorkerSample]:
        return [WorkerSample.model_validate_json(text) for _, text in self._new(dask_settings.SAMPLES)]

    def runs(self) -> list[RunSummary]:
        """Return the runs that the panels show: those in progress, newest first, or else the latest one."""
        return blocking(clusters.panel_data(self._cluster, PanelQuery())).runs

    def _new(self, topic: str) -> list[_Event]:
        log, cleared = self._log(topic), self._last_cleared[topic]
        if cleared and cleared[0] in log:
            return log[log.index(cleared[0]) + 1 :]
        if cleared or len(log) >= dask.config.get("distributed.admin.low-level-log-length"):
            raise ServiceError(f"The scheduler has dropped events of {topic}. Clear the telemetry later in the test.")
        return log

    def _log(self, topic: str) -> list[_Event]:
        events = cast("list[_Event]", blocking(clusters.ask(self._cluster, "events", topic=topic)))
        return [(time, text) for time, text in events]
