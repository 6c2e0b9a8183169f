"""The routes for clusters, runs, logs and the doctor. Docstrings and annotations become the OpenAPI description."""

import asyncio
import sys
from contextlib import suppress
from http import HTTPStatus

from hepdeck_backends.adapters import command
from hepdeck_backends.client import clusters
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.state import run_store
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_model import run_text
from hepdeck_model.clusters import ClusterStatus, ScaleRequest, StartRequest
from hepdeck_model.errors import ClusterError
from hepdeck_model.panels import PanelQuery, RunSummary
from hepdeck_model.records import RunRecord, TaskRecord
from hepdeck_server.api.errors import NotFoundError
from hepdeck_server.doctor.findings import DoctorReport
from hepdeck_server.lab import run_export
from hepdeck_server.lab.base_handler import Handler, operation
from hepdeck_server.lab.messages import (
    BackendList,
    ClusterList,
    ClusterSetup,
    Export,
    ExportQuery,
    Log,
    LogList,
    LogQuery,
    OptionValue,
    Preview,
    RunList,
    RunProgress,
    RunQuery,
    StopQuery,
    TaskQuery,
)

# A limit on lines is not enough, since a line can be of any length.
_MAX_LOG_CHARACTERS = 1_000_000
_RUNS_PER_PAGE = 25
_DOCTOR_SECONDS = 300


class BackendsHandler(Handler):
    @operation()
    async def get(self) -> BackendList:
        """List the backends and the site's profiles, each with the schema of its options."""
        return BackendList(backends=await asyncio.to_thread(clusters.backends))


class DoctorHandler(Handler):
    @operation()
    async def get(self) -> DoctorReport:
        """Give what `hepdeck doctor` finds on the server's host. Takes a few seconds."""
        output = await command.run(sys.executable, "-P", "-m", "hepdeck_server.doctor", timeout_seconds=_DOCTOR_SECONDS)
        return DoctorReport.model_validate_json(output)


class PreviewHandler(Handler):
    @operation()
    async def post(self, body: StartRequest) -> Preview:
        """Show the script of the first job that a cluster would submit. Starts nothing."""
        return Preview(script=await asyncio.to_thread(clusters.preview, body))


class ClustersHandler(Handler):
    @operation()
    async def get(self) -> ClusterList:
        """List the user's clusters, ended ones included."""
        return ClusterList(clusters=await clusters.list_clusters())

    @operation(HTTPStatus.CREATED)
    async def post(self, body: StartRequest) -> ClusterStatus:
        """Start a cluster. Answers when its scheduler does; workers follow."""
        return await clusters.start(body)


class ClusterHandler(Handler):
    @operation()
    async def get(self, name: str) -> ClusterStatus:
        """Tell the state of a cluster."""
        return await clusters.status(name)

    @operation()
    async def patch(self, name: str, body: ScaleRequest) -> ClusterStatus:
        """Ask for a fixed number of workers, or a range. Makes a cluster that has given up try again."""
        return await clusters.scale(name, body.workers, body.min_workers)

    @operation(HTTPStatus.NO_CONTENT)
    async def delete(self, name: str, query: StopQuery) -> None:
        """Stop a cluster, or forget one that has ended."""
        if query.started and query.started != ClusterDirectory(name).read().started:
            raise ClusterError(f"Another cluster has been started as {name!r} meanwhile, so nothing was stopped.")
        await clusters.stop(name)


class SetupHandler(Handler):
    @operation()
    async def get(self, name: str) -> ClusterSetup:
        """Give the backend and the options that a cluster was started with."""
        record = await asyncio.to_thread(ClusterDirectory(name).read)
        backend = await asyncio.to_thread(lifecycle.backend_of, record)
        values = record.options | {"cache": str(record.cache)}
        options = [
            OptionValue(title=field.title or key, text=text)
            for key, field in type(backend.options).model_fields.items()
            if key not in ScaleRequest.model_fields and (text := _option_text(values.get(key)))
        ]
        profile = None if record.request.backend == record.backend else record.request.backend
        return ClusterSetup(backend=backend.title, profile=profile, options=options)


def _option_text(value: object) -> str:
    """Return an option's value as the form shows it, or "" for one that is unset or off."""
    match value:
        case None | bool():
            return "yes" if value else ""
        case float():
            return str(value).removesuffix(".0")
        case list():
            return ", ".join(map(str, value))
        case _:
            return str(value)


class RunHandler(Handler):
    @operation()
    async def get(self, name: str, run: str) -> RunProgress:
        """Tell how far a run is, or how it ended."""
        found = await _run_in_progress(name, run) or await asyncio.to_thread(run_store.find, run)
        if not found:
            raise NotFoundError(f"The run is neither in progress on {name!r} nor among the stored runs.")
        running = found.state == "running"
        text = run_text.progress(found) if running else run_text.ending(found)
        return RunProgress(running=running, text=text, share=run_text.share_done(found))


async def _run_in_progress(cluster: str, run: str) -> RunRecord | None:
    with suppress(ClusterError):
        runs = (await clusters.panel_data(cluster, PanelQuery())).runs
        return next((each for each in runs if each.id == run and each.state == "running"), None)
    return None


class CancelHandler(Handler):
    @operation(HTTPStatus.NO_CONTENT)
    async def post(self, name: str, run: str) -> None:
        """Cancel a run. Its cell raises an error. A run that has ended is left as it is."""
        await clusters.cancel(name, run)


class TaskHandler(Handler):
    @operation()
    async def get(self, name: str, query: TaskQuery) -> TaskRecord:
        """Give the record of a task on the timeline."""
        return await clusters.task(name, query.serial)


class RunsHandler(Handler):
    @operation()
    async def get(self, query: RunQuery) -> RunList:
        """List a page of the stored runs of all clusters."""
        paths = await asyncio.to_thread(run_store.paths)
        page = run_store.read(paths[query.first : query.first + _RUNS_PER_PAGE])
        runs = await asyncio.to_thread(list, map(RunSummary.of, page))
        return RunList(first=query.first, size=_RUNS_PER_PAGE, total=len(paths), runs=runs)


class ExportHandler(Handler):
    @operation()
    async def get(self, query: ExportQuery) -> Export:
        """Give all stored runs as the text of a JSON or CSV file."""
        write = run_export.as_csv if query.format == "csv" else run_export.as_json
        return Export(text=await asyncio.to_thread(lambda: write(run_store.read(run_store.paths()))))


class LogsHandler(Handler):
    @operation()
    async def get(self, name: str) -> LogList:
        """List a cluster's logs: the supervisor's, and one for each job that has started."""
        return LogList(logs=list(await asyncio.to_thread(clusters.logs, name, 0)))


class LogHandler(Handler):
    @operation()
    async def get(self, name: str, log: str, query: LogQuery) -> Log:
        """Read the end of one log."""
        tails = await asyncio.to_thread(clusters.logs, name, query.lines, log)
        return Log(text=tails[log][-_MAX_LOG_CHARACTERS:])
