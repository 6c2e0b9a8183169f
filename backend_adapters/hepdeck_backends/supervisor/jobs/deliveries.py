"""Passes small results on to their kernels, each just ahead of its task's record."""

from distributed import Scheduler, SchedulerPlugin

from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_backends.transport import dask_settings


class Deliveries(SchedulerPlugin):
    name = "hepdeck-deliveries"

    def __init__(self, scheduler: Scheduler, monitor: ClusterMonitor) -> None:
        self._scheduler = scheduler
        self._monitor = monitor
        scheduler.stream_handlers[dask_settings.DELIVERIES] = self._pass_on

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        dask_settings.send_promptly(scheduler.stream_comms[worker])

    def _pass_on(self, run: str, task: str, record: str, result: bytes, worker: str) -> None:  # noqa: ARG002
        # The scheduler would keep a logged event, and send it to every kernel.
        if active := self._monitor.runs.get(run):
            event = {"op": "event", "topic": dask_settings.DELIVERIES, "event": (run, task, result)}
            self._scheduler.client_send(active.client, event)
        self._scheduler.log_event(dask_settings.TASKS, record)
