"""Makes dataframes on one executor, and runs their graphs."""

import glob
import itertools
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.dataset import Dataset
from hepdeck_engine.kernel import specification
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.kernel.merging import KernelMerging
from hepdeck_engine.kernel.run import Run
from hepdeck_engine.rdf import partial_results
from hepdeck_engine.rdf.interpreter import cause
from hepdeck_engine.rdf.kernel.datasets import ThroughCache, open_dataset, skipped_faults
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.live import LiveCanvas
from hepdeck_engine.rdf.kernel.planning import parse_ahead, plan_run
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.snapshot.chunk_size import split_for_snapshots
from hepdeck_engine.rdf.kernel.snapshot.outputs import SnapshotOutputs
from hepdeck_engine.snapshot.target import Target
from hepdeck_model.errors import InputError
from hepdeck_model.records import RunRecord


class Frames:
    def __init__(self, executor: Executor, through_cache: ThroughCache) -> None:
        """Files that the kernel itself opens are opened inside `through_cache`."""
        # Keep the GIL, or another thread could collect a ROOT object, and so call Cling, in the middle of a
        # declaration.
        ROOT.TInterpreter.Declare.__release_gil__ = False
        self._executor = executor
        self._through_cache = through_cache
        self.last_run: RunRecord | None = None

    def make(
        self,
        *args: Any,
        npartitions: int | None = None,
        on_bad_file: str = "raise",
        on_unavailable_file: str = "raise",
        reuse: bool = True,
    ) -> Frame:
        if not isinstance(reuse, bool):
            raise InputError(f"reuse is True or False, not {reuse!r}.")
        parse_ahead()
        opened = open_dataset(args, npartitions, skipped_faults(on_bad_file, on_unavailable_file), self._through_cache)
        return Frame(HeadNode(self, replace(opened, reuse=reuse)))

    def from_spec(self, path: str, **options: Any) -> Frame:
        try:
            with tempfile.NamedTemporaryFile("w", suffix=".json") as clean:
                print(specification.cleaned(Path(path)), file=clean, flush=True)
                spec = ROOT.Internal.RDF.RetrieveSpecFromJson(clean.name)
        except (InputError, ROOT.std.exception) as error:
            raise InputError(f"Cannot read the dataset specification {path}: {cause(error)}") from None
        return self.make(spec, **options)

    def compute(self, asked: list[Any]) -> int:
        """Give values to the nodes in `asked`, in one run. Return how many graphs that took."""
        by_head: dict[HeadNode, list[Any]] = {}
        for node in asked:
            if node.value is None:
                by_head.setdefault(node.get_head(), []).append(node)
        actions = {head: head.pending(nodes) for head, nodes in by_head.items()}
        if not actions:
            return 0
        try:
            self._run(actions)
            for head in actions:
                head.runs += 1
        finally:
            for node in itertools.chain(*actions.values()):
                node.failed = node.value is None
        return len(actions)

    def _run(self, actions: dict[HeadNode, list[Any]]) -> None:
        booked = [(head.graph(nodes), head.opened) for head, nodes in actions.items()]
        plan, notes = plan_run(booked, self._executor)
        canvases = {}
        for index, (head, graph) in enumerate(zip(actions, plan.graphs, strict=True)):
            if head.drawables_dict and any(step.wanted and step.id in head.drawables_dict for step in graph.steps):
                canvases[index] = LiveCanvas(graph, head.drawables_dict)
        datasets = [self._dataset_for(head, nodes) for head, nodes in actions.items()]
        outputs = SnapshotOutputs(
            list(map(_targets, actions.values())), [bool(each.skipped_faults) for each in datasets]
        )
        executor = KernelMerging(self._executor, outputs.unload, partial_results.merge_packed)
        run = Run(executor, plan, datasets, canvases, reuse_notes=notes)
        try:
            with ExitStack() as cleanup:
                outputs.begin(cleanup)
                try:
                    run.carry_out(lambda results: self._deliver(list(actions.values()), results, outputs, run))
                finally:
                    self.last_run = run.record
        finally:
            for canvas in canvases.values():
                canvas.close()
        if skipped := run.record.skipped:
            left_out = f"{len(skipped)} of {run.record.files} files"
            print(
                f"hepdeck: the result leaves out {left_out}; see last_run.skipped. {skipped[0].cause}", file=sys.stderr
            )

    def _dataset_for(self, head: HeadNode, actions: list[Any]) -> Dataset:
        calls = [node.operation.args for node in actions if node.operation.name == "Snapshot"]
        if not (selections := [columns for target, columns, _ in calls if not target.keeps_parts]):
            return head.opened.dataset
        with self._through_cache(None, {}):
            return split_for_snapshots(head.opened, selections)

    def _deliver(self, actions: list[list[Any]], results: list[bytes], outputs: SnapshotOutputs, run: Run) -> None:
        pieces_of = {}
        # Histograms must not become the property of whatever file the user has open.
        with ROOT.TDirectory.TContext(ROOT.nullptr):
            for nodes, result in zip(actions, results, strict=True):
                for node, merged in zip(nodes, partial_results.unpacked(result), strict=True):
                    if node.operation.name == "Snapshot":
                        pieces_of[node] = merged
                    else:
                        node.value = partial_results.final_value(node.operation.name, merged)
            outputs.publish({node.operation.args[0]: pieces for node, pieces in pieces_of.items()}, run.report)
            for node in pieces_of:
                target = node.operation.args[0]
                node.value = self._frame_over(target, outputs.files(target))

    def _frame_over(self, target: Target, files: list[str]) -> Any:
        """Return a dataframe over a Snapshot's output: a local one, if workers may not see that file."""
        if not target.is_on_disk:
            return self.make(target.name, files)
        if target.keeps_parts or self._executor.shares_disks:
            return self.make(target.name, list(map(glob.escape, files)))
        return ROOT.RDataFrame(target.name, files)


def _targets(actions: list[Any]) -> dict[int, Target]:
    return {place: node.operation.args[0] for place, node in enumerate(actions) if node.operation.name == "Snapshot"}
