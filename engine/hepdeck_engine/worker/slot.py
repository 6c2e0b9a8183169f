"""One core of a worker: runs tasks in turn, in a runner that it renews as needed, and records each."""

import logging
import math
import pickle
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import psutil

from hepdeck_cache import counters
from hepdeck_cache.reading.refetch import Corruption, from_a_good_copy
from hepdeck_engine.read_errors import ReadError, reports_failed_read
from hepdeck_engine.tasks import (
    BatchTask,
    CheckTask,
    ChunkTask,
    Outcome,
    Plan,
    Task,
    UserCode,
    chunks_in,
    describe,
    record_of,
    url_of,
)
from hepdeck_engine.worker.runner_process import Runner, compile_ahead
from hepdeck_model.records import IoCounters, TaskRecord
from hepdeck_model.text.urls import redact

logger = logging.getLogger(__name__)

# Cling never frees what it has compiled, so a runner that has grown this large is replaced between tasks.
_MAX_RESIDENT = 1_500_000_000
_MAX_PARKED = 2
_SHOWN_LINES = 20
_LONGEST_NOTE = 1000
_UNDECLARED = (
    "If that is your own C++, the kernel has had it before `import hepdeck`, or from other C++. "
    "Declare it again from Python, now."
)
_AFTER_ANY_EXCEPTION = "RDataFrame::Run: event loop was interrupted"


class TaskCancelledError(Exception):
    pass


@dataclass(frozen=True)
class RunningTask:
    """The task that a slot is running."""

    run: str
    task: Task
    started: float


class Slot:
    def __init__(
        self,
        name: str,
        job_directory: Path,
        scratch: Path,
        environment: Callable[[Path], Mapping[str, str]],
        memory: int | None = None,
        cache: str | None = None,
    ) -> None:
        """`environment` returns the variables that make a runner read through the cache, and count in a given file."""
        scratch.mkdir()
        self.name = name
        self.cache = cache
        self._counters_file = scratch / "counters"
        self._cache_environment = environment
        self._added_settings: Mapping[str, str] = {}
        self._new_runner = partial(Runner, job_directory, scratch)
        self._max_resident = int(0.75 * memory) if memory else _MAX_RESIDENT
        self._runner: Runner | None = None
        self._parked: list[Runner] = []
        """Idle runners with other kernels' code, the least recently used first."""
        self._lock = threading.Lock()
        self._cancel_lock = threading.Lock()  # so that a late cancellation cannot hit the next task
        self._job_directory = job_directory
        self._has_run_rdataframe = False
        self._closed = False
        self._plain_graphs: dict[tuple[str, int], str] = {}
        """By run and graph, why the generated loop has failed where RDataFrame's has not."""
        self._cancelled: RunningTask | None = None
        self._past_cpu = 0.0
        self._cpu = 0.0
        self.busy: RunningTask | None = None
        self.versions: dict[str, str] = {}

    @property
    def ready(self) -> bool:
        return self._runner is not None

    def start(self) -> None:
        """Block until ROOT has started."""
        with self._lock:
            if self._runner is None:
                self._renew()

    def close(self) -> None:
        """From another thread: end the running task, and then the runner as soon as that is possible."""
        self._closed = True
        if busy := self.busy:
            self.cancel(busy)
        threading.Thread(target=self._end_runner, daemon=True).start()

    def _end_runner(self) -> None:
        with self._lock:
            runner, self._runner = self._runner, None
            while self._parked:
                self._parked.pop().end()
            if runner:
                runner.end()

    def remove_files(self) -> None:
        """Between tasks: take the user's headers and files off the disk, until the next task."""
        if self._runner:
            self._runner.remove_files()

    def io(self) -> IoCounters:
        """Return the I/O counters of all the slot's runners so far."""
        return counters.read(self._counters_file)

    def awaited_server(self) -> str | None:
        return counters.awaited_server(self._counters_file) if self.busy else None

    def usage(self) -> tuple[float, int]:
        """Return the CPU seconds of all the slot's runners so far, and the resident bytes of the present one."""
        with suppress(psutil.Error):
            if runner := self._runner:
                self._cpu = max(self._cpu, self._past_cpu + _cpu_seconds(runner))
                return self._cpu, runner.process.memory_info().rss
        return self._cpu, 0

    def cancel(self, busy: RunningTask) -> None:
        """From another thread: end the task, if it is still running."""
        with self._cancel_lock:
            if self.busy is busy:
                self._cancelled = busy
                if runner := self._runner:
                    runner.kill()

    def run(self, plan: Plan, task: Task, inputs: list[bytes]) -> tuple[TaskRecord, bytes]:
        """Run a task, and return its record and partial result. A failure is in the record."""
        self.busy = busy = RunningTask(plan.run, task, time.time())
        try:
            with self._lock:
                io, cpu = self.io(), self.usage()[0]
                outcome = from_a_good_copy(partial(self._in_either_loop, busy, plan, inputs), self._counters_file)
                seconds = time.time() - busy.started
                used = {"seconds": seconds, "cpu_seconds": self.usage()[0] - cpu, "memory": self.usage()[1]}
                where = {"run": busy.run, "worker": self.name, "cache": self.cache, "started": busy.started}
                record = record_of(task, outcome, where | used).plus(self.io().minus(io))
                if not chunks_in(task) or outcome.error:
                    return record, outcome.partial
                record = _with_batch(record, task, outcome)
                return record, pickle.dumps((record, outcome))
        finally:
            with self._cancel_lock:
                self.busy = None

    def _in_either_loop(
        self, busy: RunningTask, plan: Plan, inputs: list[bytes], settings: Mapping[str, str]
    ) -> tuple[Outcome, Corruption | None]:
        """After an error in the generated loop, RDataFrame's loop over the file has the last word."""
        task, self._added_settings = busy.task, settings
        if isinstance(task, ChunkTask) and (why := self._plain_graphs.get((plan.run, task.graph))):
            task = replace(task, why_plain=why)
        outcome = self._attempt(busy, task, plan, inputs)
        if outcome.error and isinstance(task, BatchTask):
            return Outcome(batched=(None,) * len(task.chunks)), None
        if outcome.error and isinstance(task, CheckTask) and task.chunks and not outcome.fault:
            outcome = self._attempt(busy, replace(task, chunks=()), plan, inputs)
        if (
            outcome.may_pass_plainly
            and isinstance(task, ChunkTask)
            and plan.graphs[task.graph].loop
            and not task.why_plain
        ):
            why = f"The generated loop has failed. {outcome.error}"[:_LONGEST_NOTE]
            outcome = self._attempt(busy, replace(task, state=None, why_plain=why), plan, inputs)
            self._plain_graphs = {} if outcome.error else {(plan.run, task.graph): why}
        return outcome, outcome.corruption

    def _environment(self) -> Mapping[str, str]:
        return {**self._cache_environment(self._counters_file), **self._added_settings}

    def _attempt(self, busy: RunningTask, task: Task, plan: Plan, inputs: list[bytes]) -> Outcome:
        runner = self._runner_for(plan.code)
        fits = runner and runner.code in (None, plan.code.digest) and runner.environment == self._environment()
        if not (runner and fits and runner.alive()):
            runner, _ = self._renew()
        if self._cancelled is busy:
            raise TaskCancelledError
        outcome = runner.run(plan, task, inputs)
        output = redact(runner.take_output()).replace(_AFTER_ANY_EXCEPTION, "").strip()
        if output:
            logger.info("%s printed:\n%s", describe(task), output)
        if outcome and not outcome.error:
            self._share_compiled_code(plan, task, outcome)
            self._limit_memory()
            return outcome

        # After a failure, neither the interpreter's state nor the connections to origins can be trusted.
        _, exit_code = self._renew()
        if self._cancelled is busy:
            raise TaskCancelledError
        outcome = outcome or _explain_death(exit_code, output)
        error, where = redact(outcome.error or ""), describe(task)
        lines = [error if (url_of(task) or where) in error else f"Failed on {where}: {error}"]
        if "undeclared identifier" in output:
            lines.append(_UNDECLARED)
        if output:
            lines += ["The worker printed:", *output.splitlines()[-_SHOWN_LINES:]]
        return replace(outcome, error="\n".join(lines))

    def _share_compiled_code(self, plan: Plan, task: Task, outcome: Outcome) -> None:
        has_run_rdataframe = outcome.loop == "rdataframe" or (outcome.loop and plan.graphs[task.graph].is_ntuple)
        if has_run_rdataframe and not self._has_run_rdataframe:
            self._has_run_rdataframe = True
            compile_ahead(self._job_directory, None)
        # The user's own code never enters the parent, whose runners serve all kernels.
        has_own_code = plan.definitions or plan.macros or replace(plan.code, kernel=None, state="") != UserCode()
        if outcome.compiled and not has_own_code and (loop := plan.graphs[task.graph].loop):
            compile_ahead(self._job_directory, {name: loop.sources[name] for name in outcome.compiled})

    def _runner_for(self, code: UserCode) -> Runner | None:
        """Change to the runner of the code's kernel, so that kernels which take turns do not restart each other's."""
        present = self._runner
        if not (present and present.code and present.kernel != code.kernel) or self._closed:
            return present
        own = next((each for each in self._parked if each.kernel == code.kernel), None)
        own = own or self._new_runner(self._environment())
        present.remove_files()
        self._parked = [*(each for each in self._parked if each is not own), present]
        while len(self._parked) > _MAX_PARKED:
            self._parked.pop(0).end()
        total = self.usage()[0]
        self._past_cpu, self._runner = -math.inf, own  # so that a sample in between counts nothing twice
        spent = 0.0
        with suppress(psutil.Error):
            spent = _cpu_seconds(own)
        self._past_cpu = total - spent
        return own

    def _limit_memory(self) -> None:
        """End parked runners, and then renew the present one, as far as they hold too much memory together."""
        while self._parked and self.usage()[1] + sum(map(_private_bytes, self._parked)) > self._max_resident:
            self._parked.pop(0).end()
        if self.usage()[1] > self._max_resident:
            self._renew()

    def _renew(self) -> tuple[Runner, int | None]:
        """Return a new runner, and the old one's exit code.

        The new one starts first, or the runner parent would end.
        """
        if self._closed:
            raise TaskCancelledError
        old, new = self._runner, self._new_runner(self._environment())
        self.versions = new.versions
        self._past_cpu = self.usage()[0]
        self._runner = new
        if old is None:
            return new, None
        old.kill()
        return new, old.end()


def _with_batch(record: TaskRecord, task: Task, outcome: Outcome) -> TaskRecord:
    """Return a batch's record with the sums over the chunks that it has served."""
    served = list(filter(None, outcome.batched))
    sums = {
        "entries": sum(each.entries for each in served),
        "compile_seconds": sum(each.compile_seconds for each in served),
        "reused": max((each.reused for each in served if each.reused), default=None),
        "loop": max((each.loop for each in served if each.loop), default=None),
        "loop_note": next((redact(each.loop_note) for each in served if each.loop_note), None),
        "batched": tuple(each and url_of(chunk) for chunk, each in zip(chunks_in(task), outcome.batched, strict=False)),
        "label": describe(task) if isinstance(task, CheckTask) else f"{len(served)} chunks from the reuse store",
    }
    return record.model_copy(update=sums)


def _cpu_seconds(runner: Runner) -> float:
    return sum(runner.process.cpu_times()[:4])


def _private_bytes(runner: Runner) -> int:
    with suppress(psutil.Error):
        memory = runner.process.memory_info()
        return memory.rss - memory.shared
    return 0


def _explain_death(exit_code: int | None, output: str) -> Outcome:
    # RNTuple reads in a thread that catches nothing, so a failed read aborts the process.
    uncaught = output.rpartition("what():")[2].strip() if "what():" in output else ""
    if reports_failed_read(uncaught):
        fault = ReadError(uncaught).fault
        return Outcome(error=uncaught, fault=fault, corruption="possible" if fault == "file" else None)
    # A stored column that is cut short while it is mapped ends the process too.
    has_crashed = exit_code is not None and exit_code != -signal.SIGKILL
    return Outcome(
        error=_explain_exit(exit_code), may_pass_plainly=True, corruption="possible" if has_crashed else None
    )


def _explain_exit(exit_code: int | None) -> str:
    if exit_code is None:
        return "the process that runs ROOT vanished."
    if exit_code >= 0:
        return f"the process that runs ROOT exited with code {exit_code}."
    if exit_code == -signal.SIGKILL:
        return "the process that runs ROOT was killed, most likely for lack of memory."
    return (
        f"the event loop crashed ({signal.strsignal(-exit_code)}). "
        "Look in your Define and Filter code for an index out of range or a null pointer."
    )
