"""`./run bench --only scheduler`: how many chunks a second one cluster can hand out.

The kernel's engine, the supervisor and Dask's scheduler are real. The workers only speak Dask's protocol, and end
each task as they get it: in one run as if they had read each file, and in another from stored results.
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
from functools import partial
from typing import Any

import psutil
from distributed import connect
from distributed.comm.core import Comm, CommClosedError, listen
from distributed.protocol.serialize import to_serialize
from distributed.versions import get_versions

import hepdeck
from benchmarks.figures import verdict
from hepdeck_backends.client import clusters
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import dask_settings, tls
from hepdeck_backends.worker.slot_plugin import delivery_of
from hepdeck_cache.file_state import FileState
from hepdeck_engine import packing
from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel.merging import KernelMerging
from hepdeck_engine.kernel.run import Run
from hepdeck_engine.loop.totals import NOMINAL, Totals
from hepdeck_engine.tasks import (
    BatchTask,
    CheckTask,
    Graph,
    Outcome,
    Plan,
    Step,
    Task,
    UserCode,
    kind_of,
    url_of,
)
from hepdeck_model.records import TaskRecord, WorkerSample

_WORKERS, _PER_NODE, _CHUNKS = 500, 10, 100_000
_HEAD_BYTES = 1024
_NAME = "simulated"
_RESULT = packing.joined([packing.dumps(Totals.empty("Histo", (NOMINAL,), 1250))])
"""A partial result of 10 kB."""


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
                for is_stored in (True, False):
                    yield from _run(executor, chunks, list(map(psutil.Process, pids)), is_stored=is_stored)
            finally:
                executor.close()
                workers.kill()


def _run(executor: ClusterExecutor, chunks: int, processes: list[psutil.Process], *, is_stored: bool) -> Iterator[str]:
    from hepdeck_engine.rdf.kernel.snapshot.outputs import SnapshotOutputs
    from hepdeck_engine.rdf.partial_results import merge_packed

    chunks = chunks if is_stored else chunks // 5
    files = tuple(File(f"root://origin.example//store/{index}.root", "Events") for index in range(chunks))
    graph = Graph((Step(1, 0, "Histo1D", b"", wanted=True),), result_keys={} if is_stored else None)
    merging = KernelMerging(executor, SnapshotOutputs([{}], [False], None), merge_packed)
    run = Run(merging, Plan(uuid.uuid4().hex, (graph,), UserCode()), [Dataset(files)], {})
    before, began = [sum(each.cpu_times()[:2]) for each in processes], time.perf_counter()
    run.carry_out(lambda _: None)
    seconds = time.perf_counter() - began
    name = f"{_WORKERS} simulated workers, {run.record.chunks_done:,} chunks and their merges in {seconds:.0f} s"
    rate = run.record.chunks_done / seconds
    yield (
        verdict(f"{name}, from stored results, a second", rate, least=5000) if is_stored else f"  {name}: {rate:.0f}/s"
    )
    for name, process, cpu in zip(("kernel", "supervisor", "simulation"), processes, before, strict=True):
        used = sum(process.cpu_times()[:2]) - cpu
        yield f"    {name}: {used / seconds:.0%} of a core, {process.memory_info().rss / 1e6:.0f} MB"


def _simulate() -> None:
    async def all_workers() -> None:
        await asyncio.gather(*map(_worker, range(_WORKERS)))

    with suppress(CommClosedError):
        asyncio.run(all_workers())


async def _worker(number: int) -> None:
    await asyncio.sleep(number / 100)
    files = ClusterDirectory(_NAME)
    security = tls.security(files.tls_file).get_connection_args("worker")
    comm = await connect(clusters.reachable(files)[1], timeout=60, **security)
    results: dict[Any, bytes] = {}
    listener = await listen(
        "tls://127.0.0.1:0", partial(_serve, results), **tls.security(files.tls_file).get_listen_args("worker")
    )
    name, address, cache = f"simulated-{number}", listener.contact_address, f"node-{number // _PER_NODE}:/cache"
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

    async with asyncio.TaskGroup() as group:
        group.create_task(keep_sampling())
        while True:
            for message in await comm.read():
                if message["op"] == "compute-task":
                    run, _, pickled = message["run_spec"].args[:3]
                    task, key = pickle.loads(pickled), message["key"]
                    record, results[key] = _carried_out(run, task, name, cache)
                    logged = {"op": "log-event", "topic": dask_settings.TASKS, "msg": record.model_dump_json()}
                    told = delivery_of(task, record, results[key]) or logged
                    await comm.write([told, _finished(message, len(results[key]))])
                elif message["op"] == "free-keys":
                    for key in message["keys"]:
                        results.pop(key, None)


async def _serve(results: dict[Any, bytes], comm: Comm) -> None:
    with suppress(CommClosedError):
        while True:
            request = await comm.read()
            data = {key: to_serialize(results[key]) for key in request["keys"] if key in results}
            await comm.write({"status": "OK", "data": data})
            await comm.read()


def _carried_out(run: str, task: Task, worker: str, cache: str) -> tuple[TaskRecord, bytes]:
    told = {"run": run, "worker": worker, "cache": cache, "started": time.time(), "seconds": 0}
    record = TaskRecord.model_validate(told | {"id": task.id, "kind": kind_of(task), "entries": 1})
    if isinstance(task, CheckTask):
        states = [
            FileState(each.url, 10**9, 1, 2, 3, True, uuid.uuid4().hex, os.urandom(_HEAD_BYTES)) for each in task.files
        ]
        return record, pickle.dumps(states)
    if not isinstance(task, BatchTask):
        return record, _RESULT
    record = record.model_copy(update={"batched": tuple(map(url_of, task.chunks))})
    served = [(Outcome(bytes(bytearray(_RESULT)), entries=1, reused="results")) for _ in task.chunks]
    return record, pickle.dumps((record, Outcome(batched=tuple(served))))


def _finished(order: dict[str, Any], size: int) -> dict[str, Any]:
    ended = {"key": order["key"], "run_id": order["run_id"], "stimulus_id": order["stimulus_id"], "nbytes": size}
    ended |= {"type": pickle.dumps(bytes), "typename": "bytes", "metadata": {}, "thread": 0}
    ended |= {"startstops": [{"action": "compute", "start": time.time() - 0.01, "stop": time.time()}]}
    return {"op": "task-finished", "status": "OK", **ended}
