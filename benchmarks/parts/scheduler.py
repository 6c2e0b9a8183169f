"""`./run bench --only scheduler`: how many tasks a second one cluster can hand out.

The kernel's engine, the supervisor and Dask's scheduler are real. The workers only speak Dask's protocol, and end
each task as they get it.
"""

import asyncio
import multiprocessing
import os
import pickle
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from unittest import mock

import psutil
from distributed import connect
from distributed.comm.core import CommClosedError
from distributed.core import rpc
from distributed.versions import get_versions

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.client.dask_execution import DaskExecution
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import dask_settings, tls
from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel.run import Run
from hepdeck_engine.tasks import Graph, Plan, UserCode
from hepdeck_model.records import TaskRecord, WorkerSample

_WORKERS, _PER_NODE, _CHUNKS = 500, 10, 100_000
_NAME = "simulated"
_RESULT_BYTES = 10_000


class _AllDoneError(Exception):
    """Ends the run in place of its result, which no simulated worker has."""


def measure_scheduler(chunks: int = _CHUNKS) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="hepdeck-bench-") as home:
        os.environ["HEPDECK_HOME"] = home
        with hepdeck.start(name=_NAME, workers=0, cache="off"):
            workers = multiprocessing.get_context("spawn").Process(target=_simulate, daemon=True)
            workers.start()
            executor = ClusterExecutor(_NAME)
            try:
                while sum(len(group.workers) for group in executor.cache_groups()) < _WORKERS and workers.is_alive():
                    time.sleep(0.2)
                pids = (os.getpid(), executor.client.run_on_scheduler(os.getpid), workers.pid)
                yield from _run(executor, chunks, [psutil.Process(pid) for pid in pids])
            finally:
                executor.close()
                workers.kill()


def _run(executor: ClusterExecutor, chunks: int, processes: list[psutil.Process]) -> Iterator[str]:
    files = tuple(File(f"root://origin.example//store/{index}.root", "Events") for index in range(chunks))
    run = Run(executor, Plan(uuid.uuid4().hex, (Graph(()),), UserCode()), [Dataset(files)], {})
    before, began = [sum(each.cpu_times()[:2]) for each in processes], time.perf_counter()
    with mock.patch.object(DaskExecution, "fetch", side_effect=_AllDoneError), suppress(_AllDoneError):
        run.carry_out(print)
    seconds = time.perf_counter() - began
    done = run.record.chunks_done
    yield f"{_WORKERS} simulated workers, {done:,} chunks and their merges: {seconds:.0f} s, {done / seconds:.0f}/s"
    for name, process, cpu in zip(("kernel", "supervisor", "simulation"), processes, before, strict=True):
        used = sum(process.cpu_times()[:2]) - cpu
        yield f"  {name}: {used / seconds:.0%} of a core, {process.memory_info().rss / 1e6:.0f} MB"


def _simulate() -> None:
    async def all_workers() -> None:
        await asyncio.gather(*map(_worker, range(_WORKERS)))

    with suppress(CommClosedError):
        asyncio.run(all_workers())


async def _worker(number: int) -> None:
    await asyncio.sleep(number / 100)
    files = ClusterDirectory(_NAME)
    security = tls.security(files.tls_file).get_connection_args("worker")
    comm = await connect(scheduler := clusters.reachable(files)[1], timeout=60, deserialize=False, **security)
    # The address is a name only: results are never fetched.
    name, address, cache = f"simulated-{number}", f"tls://127.0.0.1:{number + 1}", f"node-{number // _PER_NODE}:/cache"
    metrics = {
        "managed_bytes": 0,
        "memory": 0,
        "spilled_bytes": {"memory": 0, "disk": 0},
        "digests_total_since_heartbeat": {},
    }
    metrics |= {"bandwidth": {"total": 1e8, "workers": {}, "types": {}}}
    about = {"address": address, "status": "running", "nthreads": 1, "name": name, "now": time.time(), "resources": {}}
    about |= {"memory_limit": 0, "local_directory": "", "services": {}, "nanny": None, "pid": 0, "extra": {}}
    about |= {"versions": get_versions(), "metrics": metrics, "stimulus_id": name, "server_id": name}
    await comm.write({"op": "register-worker", "reply": False, **about}, serializers=["msgpack"])
    await comm.read()

    async def keep_sampling() -> None:
        rates = dict.fromkeys(("cpu", "memory", "cache_rate", "origin_rate", "network_rate"), 0)
        while True:
            told = {"worker": name, "address": address, "cache": cache, "time": time.time(), "ready": True}
            sample = WorkerSample.model_validate(told | rates).model_dump_json()
            await comm.write([{"op": "log-event", "topic": dask_settings.SAMPLES, "msg": sample}, {"op": "keep-alive"}])
            await asyncio.sleep(1)

    async with asyncio.TaskGroup() as group, rpc(scheduler, timeout=60, connection_args=security) as supervisor:
        group.create_task(keep_sampling())
        while True:
            for message in await comm.read():
                if message["op"] == "compute-task":
                    await supervisor.hepdeck_checkpoint(**_checkpoint(message, name, cache))
                    await comm.write([_finished(message)])


def _checkpoint(order: dict[str, Any], worker: str, cache: str) -> dict[str, Any]:
    group, which = order["key"]
    kind, _, run = group.partition("-")
    told = {"run": run, "id": f"{kind}-{which.partition('/')[0]}", "kind": kind, "worker": worker, "cache": cache}
    record = TaskRecord.model_validate(told | {"started": time.time(), "seconds": 0, "entries": 1})
    # No merge names its inputs here, so each checkpoint takes the place of its worker's last one.
    about = {"run": run, "key": order["key"], "task": worker, "inputs": ()}
    return about | {"record": record.model_dump_json(), "result": bytes(_RESULT_BYTES)}


def _finished(order: dict[str, Any]) -> dict[str, Any]:
    ended = {
        "key": order["key"],
        "run_id": order["run_id"],
        "stimulus_id": order["stimulus_id"],
        "nbytes": _RESULT_BYTES,
    }
    ended |= {"type": pickle.dumps(bytes), "typename": "bytes", "metadata": {}, "thread": 0, "startstops": []}
    return {"op": "task-finished", "status": "OK", **ended}
