"""A supervisor's reports to the facility. Nothing here may delay or end a cluster, except an admin's order."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus

from hepdeck_backends.facility_client import client, reports
from hepdeck_backends.facility_client.client import Facility, RefusedError
from hepdeck_backends.facility_client.outbox import Outbox
from hepdeck_backends.state.cluster_directory import ClusterRecord
from hepdeck_model.errors import Error
from hepdeck_model.facility.clusters import ClusterState, Receipt, Report, StopOrder
from hepdeck_model.records import RunRecord, TaskRecord

logger = logging.getLogger(__name__)

_FIRST_SECONDS = 5.0
_CLOSE_SECONDS = 2.0


class Reporter:
    def __init__(self, facility: Facility, record: ClusterRecord) -> None:
        self._facility = facility
        self._record = record
        self._outbox = Outbox(facility)
        self._latest = Report(tag=record.tag, sequence=0, cluster=reports.state_without_workers(record))
        # A Hub's token ends with the user's server, and the cluster may live on. The key is only ever in memory.
        self._key: str | None = None
        self._seconds = _FIRST_SECONDS
        self._fault: str | None = None
        self._writer = ThreadPoolExecutor(1)
        self._due = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, record: ClusterRecord) -> "Reporter | None":
        try:
            facility = client.configured()
        except Error as error:
            logger.warning("Not reporting to a facility: %s", error)
            return None
        return cls(facility, record) if facility else None

    def start(self, state: Callable[[], ClusterState], on_stop_order: Callable[[StopOrder], None]) -> None:
        self._task = asyncio.create_task(self._keep_reporting(state, on_stop_order))

    def note_run(self, run: RunRecord, tasks: Sequence[str]) -> None:
        """Queue a report on a run that has ended. `tasks` holds its task records, in JSON."""
        latest = self._latest

        def report() -> Report:
            uses = reports.uses_of(map(TaskRecord.model_validate_json, tasks), latest.cluster.cache)
            return latest.model_copy(update={"run": reports.figures_of(run), "uses": list(uses)})

        self._store(report).add_done_callback(lambda _: self._due.set())

    async def close(self, why: str) -> None:
        """Report the cluster's end. The user's other processes send what the facility does not take at once."""
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._store(lambda: self._next(reports.state_without_workers(self._record, why)))
        self._writer.shutdown()
        with suppress(Error, OSError):  # time-outs too
            await asyncio.wait_for(self._outbox.deliver(self._send, _CLOSE_SECONDS), _CLOSE_SECONDS)

    def _store(self, report: Callable[[], Report]) -> asyncio.Future[None]:
        def store() -> None:
            try:
                self._outbox.add(report())
            except Exception:
                logger.exception("Cannot store a report for the facility.")

        return asyncio.wrap_future(self._writer.submit(store))

    def _next(self, state: ClusterState) -> Report:
        self._latest = Report(tag=self._record.tag, sequence=self._latest.sequence + 1, cluster=state)
        return self._latest

    async def _keep_reporting(
        self, state: Callable[[], ClusterState], on_stop_order: Callable[[StopOrder], None]
    ) -> None:
        while True:
            self._due.clear()
            try:
                receipt = await self._send(self._next(state()).model_copy(update={"wants_key": not self._key}))
                self._key, self._seconds = receipt.key or self._key, receipt.seconds
                if receipt.stop:
                    on_stop_order(receipt.stop)
                    return
                if not await self._outbox.deliver(self._send, self._seconds):
                    self._due.set()
                self._note(None)
            except Exception as error:
                self._note(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._due.wait(), self._seconds)

    async def _send(self, report: Report) -> Receipt:
        try:
            return await self._facility.ask("POST", "/reports", Receipt, body=report, token=self._key)
        except RefusedError as error:
            if error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                self._key = None
            raise

    def _note(self, fault: str | None) -> None:
        if fault != self._fault:
            logger.warning("%s", f"Reports have to wait. {fault}" if fault else "The facility gets reports again.")
        self._fault = fault
