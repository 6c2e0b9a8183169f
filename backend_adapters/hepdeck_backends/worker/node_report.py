"""What a worker sees of its node, for `hepdeck doctor PROFILE`."""

import asyncio
import os
import shutil
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from distributed import Worker

from hepdeck_backends.credentials.finder import CredentialFinder
from hepdeck_backends.worker.slot_plugin import SlotPlugin
from hepdeck_cache import native
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_model.clusters import CredentialStatus
from hepdeck_model.errors import Error
from hepdeck_model.shape import Shape


class StoreReport(Shape):
    title: str
    location: str
    problem: str | None
    free: int | None
    ends_with_job: bool


class NodeReport(Shape):
    host: str
    scheduler: str
    python: str
    versions: dict[str, str]
    plugin_problem: str | None
    sees_home: bool
    stores: list[StoreReport]
    credentials: list[CredentialStatus]


async def report(home: str, dask_worker: Worker) -> str:
    """Return a NodeReport in JSON. `home` is a file in the user's home. For `Client.run`."""
    return (await asyncio.to_thread(_report, home, dask_worker)).model_dump_json()


def _report(home: str, worker: Worker) -> NodeReport:
    slots = worker.plugins[SlotPlugin.name]
    assert isinstance(slots, SlotPlugin)
    found = CredentialFinder(os.environ, None).look()
    stores = []
    for tier in slots.tiers:
        if isinstance(tier, ReuseStore):
            problem = _problem(tier.prepare)
        else:
            problem = slots.cache_problem if tier.is_on_node else _problem(tier.examine)
        folder = Path(tier.location) if tier.is_on_node and Path(tier.location).is_dir() else None
        stores.append(
            StoreReport(
                title=tier.title,
                location=tier.location,
                problem=problem,
                free=shutil.disk_usage(folder).free if folder else None,
                ends_with_job=bool(folder and folder.is_relative_to(slots.job_directory)),
            )
        )
    return NodeReport(
        host=socket.gethostname(),
        scheduler=worker.scheduler.address,
        python=sys.executable,
        versions=slots.versions,
        plugin_problem=_problem(native.plugin_library),
        sees_home=os.access(home, os.R_OK),
        stores=stores,
        credentials=[
            CredentialStatus(kind=kind, expires=each.expires, problem=each.problem) for kind, each in found.items()
        ],
    )


def _problem(check: Callable[[], object]) -> str | None:
    try:
        check()
    except (Error, OSError) as error:
        return str(error)
    return None
