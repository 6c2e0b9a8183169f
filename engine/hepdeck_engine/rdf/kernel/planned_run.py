"""A run that needs nothing more of the kernel that has planned it."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import ROOT

from hepdeck_engine.dataset import Dataset
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.kernel.merging import KernelMerging
from hepdeck_engine.kernel.run import Run
from hepdeck_engine.provenance.recorder import KernelState
from hepdeck_engine.rdf import partial_results
from hepdeck_engine.rdf.kernel.provenance import replay
from hepdeck_engine.rdf.kernel.provenance.code import kernel_state
from hepdeck_engine.rdf.kernel.provenance.run import Gathered, RunProvenance
from hepdeck_engine.rdf.kernel.snapshot.outputs import SnapshotOutputs
from hepdeck_engine.read_errors import ReadError, reports_failed_read
from hepdeck_engine.snapshot.target import Target
from hepdeck_engine.tasks import Plan
from hepdeck_model.errors import ClusterError, RunCancelledError, RunError
from hepdeck_model.records import RunRecord


class Written(NamedTuple):
    """The result of a Snapshot."""

    target: Target
    files: list[str]


@dataclass(frozen=True)
class PlannedRun:
    plan: Plan
    notes: list[str]
    datasets: list[Dataset]
    targets: list[dict[int, Target]]
    """For each graph, the target of each Snapshot, by its index among the graph's results."""
    gathered: Gathered = field(default_factory=dict)
    kernel: KernelState | None = None
    """None stands for the state of the kernel that carries the run out."""

    def for_another_process(self) -> "PlannedRun":
        return replace(self, kernel=kernel_state(self.plan))

    def carry_out(
        self,
        executor: Executor,
        deliver: Callable[[list[list[Any]]], None],
        ended: Callable[[RunRecord], None],
        chunk_callbacks: Mapping[int, Callable[[bytes], None]],
    ) -> dict[str, object]:
        """`deliver` gets the values of each graph's wanted steps. `ended` gets the record, however the run ends.

        Return the identity of each file that was read, by its redacted URL.
        """
        keys = [graph.resume_key for graph in self.plan.graphs if graph.has_snapshot]
        skips_files = [bool(each.skipped_faults) for each in self.datasets]
        outputs = SnapshotOutputs(self.targets, skips_files, repr(keys) if all(keys) else None)
        merging = KernelMerging(executor, outputs, partial_results.merge_packed)
        plan = replay.with_next_seeds(self.plan)
        provenance = RunProvenance(self.kernel or kernel_state(plan), plan, self.datasets, self.gathered)
        run = Run(merging, plan, self.datasets, chunk_callbacks, reuse_notes=self.notes)
        run.record = run.record.model_copy(update={"subject": provenance.subject})
        try:
            outputs.begin()
            try:
                run.carry_out(lambda results: deliver(self._values(results, outputs, run, provenance)))
            finally:
                ended(run.record)
                provenance.recorder.finish(run.record, run.file_identities)
        except BaseException as error:
            if outputs.close(is_interrupted=_is_interruption(error)):
                print(
                    "hepdeck: the finished chunks are kept, and the same Snapshot will go on from them.",
                    file=sys.stderr,
                )
            raise
        outputs.close(is_interrupted=False)
        return {url: identity[:2] for url, identity in run.file_identities.items()}

    def _values(
        self, results: list[bytes], outputs: SnapshotOutputs, run: Run, provenance: RunProvenance
    ) -> list[list[Any]]:
        values = []
        # Histograms must not become the property of whatever file the user has open.
        with ROOT.TDirectory.TContext(ROOT.nullptr):
            for index, (graph, result) in enumerate(zip(self.plan.graphs, results, strict=True)):
                merged = partial_results.unpacked(result)
                values.append(partial_results.final_values(graph, merged))
                provenance.add_results(index, merged, values[-1])
            places = [
                (own, *each) for own, targets in zip(values, self.targets, strict=True) for each in targets.items()
            ]
            outputs.publish({target: own[place] for own, place, target in places}, run.report)
        for own, place, target in places:
            own[place] = Written(target, outputs.files(target))
        return values


def _is_interruption(error: BaseException) -> bool:
    """Whether the same run may well succeed later."""
    if isinstance(error, RunError) and not isinstance(error, RunCancelledError):
        text = str(error)
        return "has no workers" in text or (reports_failed_read(text) and ReadError(text).fault == "origin")
    return isinstance(error, KeyboardInterrupt | RunCancelledError | ClusterError)
