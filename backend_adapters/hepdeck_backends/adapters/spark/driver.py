"""Runs each task as a Spark job of one partition, which prefers the executor of the task's slot."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from py4j.protocol import Py4JError
from pyspark import RDD
from pyspark.serializers import UTF8Deserializer

from hepdeck_backends.adapters.platforms.platform import ConcurrencySlot, Platform, PlatformRun
from hepdeck_backends.adapters.spark import on_executor
from hepdeck_backends.adapters.spark.context import cause
from hepdeck_backends.adapters.spark.options import SparkOptions
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine.tasks import Plan, Task, describe
from hepdeck_model.errors import ClusterError, Error, RunCancelledError
from hepdeck_model.records import TaskRecord


@dataclass(frozen=True)
class _Executor:
    slots: list[ConcurrencySlot]
    source: Any
    """An RDD of one element, whose preferred location is this executor."""


class Driver(Platform[bytes]):
    # An executor ends its Python workers after a minute without a task, and their compiled graphs with them.
    keep_alive_seconds = 40
    can_scale = False

    def __init__(self, context: Any, options: SparkOptions, launch: WorkerLaunch) -> None:
        self.context = context
        self._scala = context._jsc.sc()
        self._options = options
        self._launch = launch
        self._executors: dict[str, _Executor] = {}
        self._sources: dict[str, Any] = {}
        self._wanted = options.cores
        conf = context.getConf()
        self._cores_per_task = int(conf.get("spark.task.cpus", "1"))
        switched_on = {key for key, value in conf.getAll() if value.lower() == "true"}
        self._is_encrypted = "spark.ssl.rpc.enabled" in switched_on or (
            "spark.authenticate" in switched_on
            and bool(switched_on & {"spark.network.crypto.enabled", "spark.authenticate.enableSaslEncryption"})
        )

    def slots(self, workers: int) -> Sequence[ConcurrencySlot]:  # noqa: ARG002
        with _explained():
            if self._scala.isStopped():
                raise ClusterError("Its Spark application was stopped. The supervisor's log has Spark's words.")
            summaries = self._scala.statusStore().executorList(True)
            present = {each.id(): each for each in map(summaries.apply, range(summaries.size()))}
            self._executors = {
                name: self._executors.get(name) or self._new_executor(name, each) for name, each in present.items()
            }
        return [slot for executor in self._executors.values() for slot in executor.slots]

    def _new_executor(self, name: str, summary: Any) -> _Executor:
        host = summary.hostPort().rpartition(":")[0]
        jvm = self.context._jvm
        locations = jvm.PythonUtils.toSeq([] if self._options.is_local else [f"executor_{host}_{name}"])
        elements = jvm.PythonUtils.toSeq([jvm.scala.Tuple2("", locations)])
        tag = getattr(jvm.scala.reflect, "ClassTag$").__getattr__("MODULE$").AnyRef()
        source = RDD(self._scala.makeRDD(elements, tag).toJavaRDD(), self.context, UTF8Deserializer())
        node = socket.gethostname() if self._options.is_local else host
        cache = on_executor.cache_name(self._launch, node, on_executor.number_of(name))
        label = "worker" if self._options.is_local else f"executor-{name}/core"
        slots = [
            ConcurrencySlot(f"{label}-{core + 1}", cache)
            for core in range(summary.totalCores() // self._cores_per_task)
        ]
        self._sources |= {slot.name: source for slot in slots}
        return _Executor(slots, source)

    def run[T](
        self, slot: ConcurrencySlot, group: str, title: str, function: Callable[..., T], *arguments: object
    ) -> T:
        """Call `function` on the slot's executor, with the Python worker's `WorkerState` and `arguments`."""
        with _explained():
            self.context.setJobGroup(group, title, interruptOnCancel=True)
            call = partial(on_executor.call, self._launch, function, arguments)
            (answer,) = self._sources[slot.name].mapPartitions(call).collect()
        if isinstance(answer, Error):
            raise answer
        result: T = answer
        return result

    def warm_up(self, slot: ConcurrencySlot) -> None:
        self.run(slot, "hepdeck", "starting ROOT", on_executor.warm_up)

    def run_cache_operation(self, slot: ConcurrencySlot, request: bytes) -> bytes:
        return self.run(slot, "hepdeck", "asking a cache", on_executor.run_cache_operation, request)

    def begin(self, plan: Plan) -> "_SparkRun":
        return _SparkRun(self, plan)

    def status_message(self) -> str | None:
        cores = sum(len(executor.slots) for executor in self._executors.values())
        if self._options.is_local or cores >= self._wanted:
            return None
        return f"{self._options.master} has given {cores} of {self._wanted} cores so far."

    def why_no_credentials(self) -> str | None:
        if self._options.is_local or self._is_encrypted:
            return None
        return (
            "It is not sent, because Spark does not encrypt. Set spark.authenticate and spark.network.crypto.enabled."
        )

    def close(self) -> None:
        with suppress(Py4JError, OSError):
            self.context.stop()


class _SparkRun(PlatformRun[bytes]):
    def __init__(self, driver: Driver, plan: Plan) -> None:
        self._driver = driver
        self._run = plan.run
        self._is_closed = False
        with _explained():
            self._plan = driver.context.broadcast(plan)

    def run_task(self, task: Task, inputs: list[bytes], slot: ConcurrencySlot) -> tuple[TaskRecord, bytes]:
        if self._is_closed:
            raise RunCancelledError("The run has ended.")
        arguments = (self._plan, task, inputs, self._driver.credentials)
        return self._driver.run(slot, self._run, describe(task), on_executor.run_task, *arguments)

    def read(self, result: bytes) -> bytes:
        return result

    def close(self, *, was_interrupted: bool) -> None:  # noqa: ARG002
        self._is_closed = True
        with _explained():
            self._driver.context._jsc.sc().cancelJobGroupAndFutureJobs(self._run)
            self._plan.destroy()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (Py4JError, OSError) as error:
        raise ClusterError(f"Spark says: {cause(error)}") from None
