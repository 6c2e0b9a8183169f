"""Makes dataframes on one executor, and runs their graphs."""

import glob
import itertools
import re
import sys
import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel import recording, specification
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.rdf.distrdf import LocalFrame
from hepdeck_engine.rdf.interpreter import cause
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.helpers import replace_helpers
from hepdeck_engine.rdf.kernel.inputs.arguments import OnlyLocalError
from hepdeck_engine.rdf.kernel.inputs.datasets import ThroughCache, open_dataset, skipped_faults
from hepdeck_engine.rdf.kernel.live import LiveCanvas
from hepdeck_engine.rdf.kernel.one_piece import local_runs
from hepdeck_engine.rdf.kernel.planned_run import PlannedRun, Written
from hepdeck_engine.rdf.kernel.planning import parse_ahead, plan_run
from hepdeck_engine.rdf.kernel.provenance.run import gathered_in
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.snapshot.chunk_size import split_for_snapshots
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.snapshot.target import Target
from hepdeck_model.errors import InputError, RunError
from hepdeck_model.records import RunRecord


class Frames:
    def __init__(self, executor: Executor, through_cache: ThroughCache) -> None:
        """Files that the kernel itself opens are opened inside `through_cache`."""
        recording.start()
        replace_helpers()
        self._executor = executor
        self._through_cache = through_cache
        self.last_run: RunRecord | None = None

    @property
    def cluster(self) -> str:
        return self._executor.name

    def make(
        self,
        *args: Any,
        npartitions: int | None = None,
        on_bad_file: str = "raise",
        on_unavailable_file: str = "raise",
        reuse: bool = True,
    ) -> Any:
        if not isinstance(reuse, bool):
            raise InputError(f"reuse is True or False, not {reuse!r}.")
        KERNEL_CODE.refresh(by_content=True)
        parse_ahead()
        skipped = skipped_faults(on_bad_file, on_unavailable_file)
        try:
            opened = open_dataset(args, npartitions, skipped, self._through_cache)
        except OnlyLocalError as why:
            print(f"hepdeck: this dataframe runs in one piece, in the kernel: {why}.", file=sys.stderr)
            return LocalFrame(*args)
        return Frame(HeadNode(self, replace(opened, reuse=reuse)))

    def from_spec(self, path: str, **options: Any) -> Any:
        try:
            with tempfile.NamedTemporaryFile("w", suffix=".json") as clean:
                print(specification.cleaned(Path(path)), file=clean, flush=True)
                spec = ROOT.Internal.RDF.RetrieveSpecFromJson(clean.name)
        except (InputError, ROOT.std.exception) as error:
            raise InputError(f"Cannot read the dataset specification {path}: {cause(error)}") from None
        return self.make(spec, **options)

    def compute(self, asked: list[Any]) -> int:
        """Give values to the nodes in `asked`, in one run on the cluster. Return how many graphs that took.

        What runs in the kernel runs apart, so that a quick look neither starts a long run nor waits for one.
        """
        waiting = [node for node in asked if node.value is None]
        for node in (node for node in waiting if node.collect):
            node.value = node.collect()
        heads: set[HeadNode] = set()
        for in_kernel in (True, False):
            by_head: dict[HeadNode, list[Any]] = {}
            for node in waiting:
                if node.value is None and node.get_head().needs_kernel(node) == in_kernel:
                    by_head.setdefault(node.get_head(), []).append(node)
            actions = {head: head.pending(nodes, in_kernel=in_kernel) for head, nodes in by_head.items()}
            try:
                if actions:
                    (self._run_here if in_kernel else self._run)(actions)
            except RunError as error:
                if in_kernel or not _stays_local(actions, str(error)):
                    raise
                return self.compute(asked)
            finally:
                for node in itertools.chain(*actions.values()):
                    node.failed = node.value is None
            heads |= actions.keys()
        for head in heads:
            head.runs += 1
        return len(heads)

    def planned(self, actions: dict[HeadNode, list[Any]]) -> PlannedRun:
        booked = [(head.graph(nodes), head.opened) for head, nodes in actions.items()]
        plan, notes = plan_run(booked, self._executor)
        datasets = [self._dataset_for(head, nodes) for head, nodes in actions.items()]
        return PlannedRun(plan, notes, datasets, list(map(_targets, actions.values())), gathered_in(actions.values()))

    def reading(self) -> AbstractContextManager[object]:
        """Have the files that the kernel opens in the block read through the cache."""
        return self._through_cache(None, {})

    def _run_here(self, actions: dict[HeadNode, list[Any]]) -> None:
        with self.reading():
            for head, nodes in actions.items():
                local_runs.run(head, nodes)

    def _run(self, actions: dict[HeadNode, list[Any]]) -> None:
        planned, canvases = self.planned(actions), {}
        for index, (head, graph) in enumerate(zip(actions, planned.plan.graphs, strict=True)):
            if head.drawables_dict and any(step.wanted and step.id in head.drawables_dict for step in graph.steps):
                canvases[index] = LiveCanvas(graph, head.drawables_dict)

        def deliver(values: list[list[Any]]) -> None:
            for node, value in zip(itertools.chain(*actions.values()), itertools.chain(*values), strict=True):
                node.value = self._frame_over(*value) if isinstance(value, Written) else value

        try:
            files_read = planned.carry_out(self._executor, deliver, partial(setattr, self, "last_run"), canvases)
            for head in actions:
                head.files_read = files_read
        finally:
            for canvas in canvases.values():
                canvas.close()
        if (run := self.last_run) and run.skipped:
            left_out = f"{len(run.skipped)} of {run.files} files"
            print(
                f"hepdeck: the result leaves out {left_out}; see last_run.skipped. {run.skipped[0].cause}",
                file=sys.stderr,
            )

    def _dataset_for(self, head: HeadNode, actions: list[Any]) -> Dataset:
        calls = [node.operation.args for node in actions if node.operation.name == "Snapshot"]
        dataset = head.opened.dataset
        if selections := [columns for target, columns, _ in calls if not target.keeps_parts]:
            with self.reading():
                dataset = split_for_snapshots(head.opened, selections)
        return replace(dataset, needed=head.span_for(actions))

    def _frame_over(self, target: Target, files: list[str]) -> Any:
        """Return a dataframe over a Snapshot's output: a local one, if workers may not see that file."""
        if not target.is_on_disk:
            return self.make(target.name, files)
        if target.keeps_parts or self._executor.shares_disks:
            return self.make(target.name, list(map(glob.escape, files)))
        return LocalFrame(target.name, files)


def _stays_local(heads: Iterable[HeadNode], error: str) -> bool:
    """Move a dataframe to the kernel if the error says that workers lack a file which is on this host's disk."""
    for head in heads:
        paths = (source.url for source in head.sources if isinstance(source, File) and source.url.startswith("/"))
        is_missing = head.may_stay_local and re.search("does not exist|No such file", error)
        if is_missing and (path := next((each for each in paths if each in error and Path(each).exists()), None)):
            print(f"hepdeck: workers do not see {path}, so its dataframe runs in the kernel.", file=sys.stderr)
            head.in_kernel = True
            return True
    return False


def _targets(actions: list[Any]) -> dict[int, Target]:
    return {place: node.operation.args[0] for place, node in enumerate(actions) if node.operation.name == "Snapshot"}
