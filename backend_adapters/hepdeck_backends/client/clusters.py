"""Start, watch, scale and stop the user's clusters. The sidebar, the command line and kernels all come through here."""

import asyncio
from contextlib import suppress
from typing import Literal

from distributed.core import rpc

from hepdeck_backends.startup import lifecycle, profiles
from hepdeck_backends.state import cluster_directory
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.transport import tls
from hepdeck_model.clusters import BackendInfo, ClusterStatus, ScaleRequest, StartRequest
from hepdeck_model.errors import ClusterError, InputError, NoSuchClusterError
from hepdeck_model.panels import PanelData, PanelQuery
from hepdeck_model.records import TaskRecord

_ANSWER_TIMEOUT = 5
_START_TIMEOUT = 120
_STOP_TIMEOUT = 15


def backends() -> list[BackendInfo]:
    """Return the backends and the site's profiles."""
    return profiles.offers()


def preview(request: StartRequest) -> str | None:
    """Return the script of the first job that the request would submit, or None for a backend without jobs."""
    record = lifecycle.draft_record(request)
    return lifecycle.backend_of(record).preview(lifecycle.launch_of(record, "tls://SCHEDULER"))


async def start(request: StartRequest) -> ClusterStatus:
    """Start a cluster, and return when its scheduler answers. Its workers join later."""
    files = await asyncio.to_thread(lifecycle.begin, request)
    for _ in range(_START_TIMEOUT * 10):
        found = await status(files.name)
        if found.state == "running":
            return found
        if found.state == "ended":
            raise ClusterError(f"The cluster {files.name!r} did not start. {found.message}")
        await asyncio.sleep(0.1)
    log = files.log_tail("supervisor", 10)
    await stop(files.name)
    raise ClusterError(f"The cluster {files.name!r} did not start in {_START_TIMEOUT} s.\n{log}")


async def status(name: str) -> ClusterStatus:
    files = ClusterDirectory(name)
    record = files.read()
    if not record.address and not files.why_ended(record):
        return _status_from_record(record, "starting", None)
    try:
        return ClusterStatus.model_validate_json(await ask(name, "hepdeck_status"))
    except ClusterError as error:
        why = await asyncio.to_thread(lifecycle.clean_up_if_ended, files)
        return _status_from_record(record, "ended" if why else "unreachable", why or str(error))


async def list_clusters() -> list[ClusterStatus]:
    async def listed(name: str) -> ClusterStatus | None:
        try:
            return await status(name)
        except NoSuchClusterError:  # stopped meanwhile
            return None
        except ClusterError as error:
            return ClusterStatus(name=name, backend="", state="unreachable", message=str(error), started=0, cache="")

    return [found for found in await asyncio.gather(*map(listed, cluster_directory.names())) if found]


async def scale(name: str, workers: int, min_workers: int | None = None) -> ClusterStatus:
    request = ScaleRequest.checked({"workers": workers, "min_workers": min_workers})
    return ClusterStatus.model_validate_json(await ask(name, "hepdeck_scale", request=request.model_dump_json()))


async def stop(name: str) -> str | None:
    """Stop a cluster, or remove one that has ended from the list. Return a message if its jobs are not gone yet."""
    files = ClusterDirectory(name)
    if not files.read().is_here:
        with suppress(ClusterError):  # lifecycle.end reports a cluster that is still running
            await ask(name, "hepdeck_stop")
            for _ in range(2 * _STOP_TIMEOUT):
                if files.read().jobs_removed:
                    break
                await asyncio.sleep(0.5)
    return await asyncio.to_thread(lifecycle.end, files)


async def cancel(name: str, run: str) -> None:
    await ask(name, "hepdeck_cancel", run=run)


async def panel_data(name: str, query: PanelQuery) -> PanelData:
    return PanelData.model_validate_json(await ask(name, "hepdeck_panel_data", query=query.model_dump_json()))


async def task(name: str, serial: int) -> TaskRecord:
    """Return the record of a task, by the serial number in its timeline bar."""
    if not (record := await ask(name, "hepdeck_task", serial=serial)):
        raise ClusterError(f"The cluster {name!r} does not remember that task.")
    return TaskRecord.model_validate_json(record)


def logs(name: str, lines: int, only: str | None = None) -> dict[str, str]:
    """Return the last lines of the supervisor's log and of each job's, or only of the log named `only`."""
    files = ClusterDirectory(name)
    files.read()
    names = sorted((log.stem for log in files.path.glob("*.log")), key=lambda log: (log != "supervisor", len(log), log))
    if only is not None and only not in names:
        raise InputError(f"The cluster {name!r} has no log {only!r}. A job gets one when it starts.")
    return {log: files.log_tail(log, lines) for log in names if only in (None, log)}


def reachable(files: ClusterDirectory) -> tuple[ClusterRecord, str]:
    """Return the cluster's record and its scheduler's address. Raises a ClusterError if connecting cannot work."""
    record = files.read()
    if why := record.stop or files.why_ended(record):
        raise ClusterError(f"The cluster {files.name!r} has ended. {why}")
    if not record.is_reachable:
        raise ClusterError(f"The cluster {files.name!r} runs on {record.host}, and listens only there.")
    if not record.address:
        raise ClusterError(f"The cluster {files.name!r} is still starting.")
    return record, record.address


async def ask(name: str, operation: str, *, timeout_seconds: float = _ANSWER_TIMEOUT, **arguments: int | str) -> str:
    """Call one of the supervisor's handlers."""
    files = ClusterDirectory(name)
    _, address = reachable(files)
    with suppress(OSError):  # time-outs too
        connection = tls.security(files.tls_file).get_connection_args("client")
        async with asyncio.timeout(timeout_seconds), rpc(address, connection_args=connection) as supervisor:
            answer: str = await getattr(supervisor, operation)(**arguments)
            return answer
    raise ClusterError(f"The cluster {files.name!r} does not answer. See `hepdeck cluster logs {files.name}`.")


def _status_from_record(
    record: ClusterRecord, state: Literal["starting", "unreachable", "ended"], message: str | None
) -> ClusterStatus:
    return ClusterStatus(
        name=record.name,
        backend=record.request.backend,
        state=state,
        message=message,
        started=record.started,
        cache=str(record.cache),
        stopped_by=record.stop and record.stop.by,
        requested=record.options.get("workers", 0) if state == "starting" else 0,
    )
