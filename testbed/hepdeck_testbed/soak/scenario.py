"""Runs analyses without a pause while each fault comes in turn, and checks every outcome."""

import multiprocessing
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.pool import Pool
from random import Random

from hepdeck_backends.state import run_store
from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.soak.analyses import Analyses
from hepdeck_testbed.soak.faults import Fault
from hepdeck_testbed.soak.leaks import ResourceCounts
from hepdeck_testbed.soak.site import CLUSTER, WORKERS, Site, processes
from hepdeck_testbed.waiting import until

_HANG_SECONDS = 240
_SETTLING_SECONDS = 60


class SoakError(Exception):
    """A wrong answer, an unclear error, a hang or a leak."""


class Workload:
    """Keeps one analysis running in a kernel of its own."""

    def __init__(self, kernel: Pool, analyses: Analyses) -> None:
        self._kernel = kernel
        self._analyses = analyses
        self.outcomes: Counter[str] = Counter()

    def begin(self) -> None:
        self._analysis = self._analyses.next()
        self._running = self._kernel.apply_async(self._analysis.run)

    def continue_for(self, seconds: float, fault: Fault) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.1)
            if self._running.ready():
                self.check_outcome(fault)
                self.begin()

    def check_outcome(self, fault: Fault | None) -> None:
        try:
            outcome = self._running.get(_HANG_SECONDS)
        except multiprocessing.TimeoutError:
            raise SoakError(f"A run has not ended in {_HANG_SECONDS} s.") from None
        if isinstance(outcome, list):
            right = self._analysis.right_answers(has_other_versions=bool(fault and fault.has_other_versions))
            if outcome not in right:
                raise SoakError(f"A wrong answer for {self._analysis}:\n{outcome}, not\n{right[0]}")
            self.outcomes["right"] += 1
        elif fault and fault.error and re.search(fault.error, str(outcome)):
            self.outcomes["failed clearly"] += 1
            print(f"    {str(outcome).splitlines()[0]}", flush=True)
        else:
            raise SoakError(f"A run has failed without good cause: {outcome}")


def run_scenario(site: Site, seconds: float, faults: Sequence[Fault], longest_fault: float, seed: int) -> Counter[str]:
    """Inject every fault at least once, and count the runs by outcome. Raises a SoakError if one is bad."""
    began, random = time.monotonic(), Random(seed)
    with multiprocessing.get_context("spawn").Pool(1) as kernel:
        workload = Workload(kernel, Analyses(site, seed))
        _recover(site, workload)
        at_first = ResourceCounts.of(site)
        rounds = 0
        while not rounds or time.monotonic() - began < seconds:
            for fault in random.sample(faults, len(faults)):
                if rounds and time.monotonic() - began > seconds:
                    break
                print(f"{time.monotonic() - began:5.0f} s  {fault.name}", flush=True)
                workload.begin()
                time.sleep(random.uniform(0.05, 0.6))
                with fault.lasting(site, random):
                    workload.continue_for(longest_fault ** random.random(), fault)
                workload.check_outcome(fault)
                _recover(site, workload)
            rounds += 1
        print(f"At first: {at_first}\nAt last: {ResourceCounts.of(site)}")
        _await_no_problems(lambda: ResourceCounts.of(site).growth_since(at_first))
    _await_no_problems(lambda: _unreported(site))
    site.jupyter.call("DELETE", f"clusters/{CLUSTER}")
    _await_no_problems(lambda: _left_behind(site))
    return workload.outcomes


def _recover(site: Site, workload: Workload) -> None:
    """Once a fault is over, the very next run must succeed."""
    workload.begin()
    workload.check_outcome(None)
    until(lambda: site.ready_workers() == WORKERS and len(processes()["worker"]) == WORKERS)


def _unreported(site: Site) -> Iterable[str]:
    known, stored = site.facility.call("admin", "GET", "/api/runs")["total"], len(run_store.paths())
    return [f"the facility knows {known} of {stored} runs"] if known < stored else []


def _left_behind(site: Site) -> Iterable[str]:
    found = processes()
    strays = [process for role in ("supervisor", "job", "worker", "runner") for process in found[role]]
    return [*(f"job {job}" for job in site.jobs()), *(" ".join(each.info["cmdline"])[:100] for each in strays)]


def _await_no_problems(find_problems: Callable[[], Iterable[str]]) -> None:
    try:
        until(lambda: not list(find_problems()), _SETTLING_SECONDS)
    except ServiceError:
        raise SoakError(f"After {_SETTLING_SECONDS} s of quiet: {'; '.join(find_problems())}.") from None
