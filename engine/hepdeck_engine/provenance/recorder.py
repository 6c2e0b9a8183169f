"""Collects a run's provenance as the run goes, and stores it in the background, so that no plot waits for it."""

import base64
import hashlib
import logging
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hepdeck_engine import tasks
from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.provenance import inputs, store
from hepdeck_engine.provenance.inputs import FileIdentities
from hepdeck_engine.provenance.results import Results, Value
from hepdeck_model.provenance import Code, Graph, Provenance, Step
from hepdeck_model.records import RunRecord, Subject
from hepdeck_model.text.secrets import Scrubber
from hepdeck_model.text.sizes import format_size

logger = logging.getLogger(__name__)

_SERIES_PAUSE = 0.5
"""Shorter than the supervisor's pause, so that a run which History lists has its provenance."""
_LONGEST_NAME = 200
_NAMED_RESULTS = 3
_DRAWING = re.compile(r"\b(?:gRandom|rand|random|[dlm]rand48|GetRandom\d?|Random\w*)\b")

_writing = threading.Lock()
_waiting: dict[str, threading.Timer] = {}


@dataclass(frozen=True)
class KernelState:
    """What only the kernel that has planned a run can tell."""

    notebook: str
    series: str | None
    versions: Mapping[str, str]
    code: Sequence[Code]
    libraries: Sequence[str]
    side_files: Mapping[str, Path | bytes]
    scratch: Sequence[str]
    omissions: Sequence[str]
    why_unrepeatable: str | None


class Recorder:
    def __init__(
        self, kernel: KernelState, plan: tasks.Plan, datasets: Sequence[Dataset], steps: Sequence[Sequence[Step]]
    ) -> None:
        self._kernel = kernel
        self._plan = plan
        self._datasets = datasets
        self._steps = steps
        self._values: dict[tuple[int, int], Value] = {}
        self._ended: tuple[RunRecord, FileIdentities] | None = None

    def subject(self, columns: Sequence[str]) -> Subject:
        """Name the run. `columns` has each action with its columns."""
        scrub = Scrubber()
        labels = dict.fromkeys(step.label for steps in self._steps for step in steps if step.is_result)
        names = dict.fromkeys(map(inputs.dataset_name, self._datasets))
        analysis = repr((sorted(set(columns)), list(map(inputs.dataset_digest, self._datasets))))
        return Subject(
            notebook=scrub(Path(self._kernel.notebook).name)[:_LONGEST_NAME],
            dataset=scrub(inputs.abridged(list(names), 2))[:_LONGEST_NAME],
            results=scrub(inputs.abridged(list(labels), _NAMED_RESULTS))[:_LONGEST_NAME],
            analysis=hashlib.sha256(analysis.encode()).hexdigest()[:16],
            series=self._kernel.series,
        )

    def add_result(self, graph: int, step: int, value: Value) -> None:
        """Note a result. One that the kernel computes from gathered columns comes after the run's end."""
        self._values[graph, step] = value
        if self._ended:
            self.finish(*self._ended)

    def finish(self, run: RunRecord, identities: FileIdentities) -> None:
        if run.is_superseded:
            return
        self._ended, name = (run, identities), store.name_of(run)
        if earlier := _waiting.get(name):
            earlier.cancel()
        arguments = (store.directory(), name, run, identities)
        timer = _waiting[name] = threading.Timer(_SERIES_PAUSE if self._kernel.series else 0, self._save, arguments)
        timer.daemon = False  # a script that ends with its run waits for this
        timer.start()

    def _save(self, folder: Path, name: str, run: RunRecord, identities: FileIdentities) -> None:
        with _writing:
            try:
                store.save(folder, name, self._provenance(run, identities))
            except Exception:  # it would show in whichever cell runs next
                logger.debug("Cannot store the provenance of run %s.", run.id, exc_info=True)
            if _waiting.get(name) is threading.current_thread():
                del _waiting[name]

    def _provenance(self, run: RunRecord, identities: FileIdentities) -> Provenance:
        kernel, scrub, results, values = self._kernel, Scrubber(), Results(), dict(self._values)
        skipped = {each.url for each in run.skipped}
        code = [each.model_copy(update={"text": scrub(each.text)}) for each in kernel.code]
        graphs = []
        for index, (graph, dataset, steps) in enumerate(
            zip(self._plan.graphs, self._datasets, self._steps, strict=True)
        ):
            generators = [each for each in graph.globals if each.variable.is_generator]
            texts = [*(each.text for each in code), *(step.arguments for step in steps)]
            draws = graph.seed and (generators or any(map(_DRAWING.search, texts)))
            graphs.append(
                Graph(
                    input=inputs.input_of(dataset, graph.default_columns, identities, skipped, scrub),
                    steps=[
                        step.model_copy(update={"arguments": scrub(step.arguments), "label": scrub(step.label)})
                        for step in steps
                    ],
                    globals=[inputs.global_of(each, scrub) for each in graph.globals if each not in generators],
                    seed=graph.seed if draws else None,
                    generators={each.variable.name: base64.b64encode(each.value).decode() for each in generators},
                    stat_overflows=graph.stat_overflows,
                    results=[results.of(step, value) for (at, step), value in values.items() if at == index],
                )
            )
        side_files = [inputs.side_file(scrub(name), source) for name, source in kernel.side_files.items()]
        has_lists = any(
            isinstance(file := each.sources[0], File) and file.entry_list is not None for each in self._datasets
        )
        return Provenance(
            run=run.id,
            notebook=scrub(kernel.notebook),
            versions=dict(kernel.versions),
            code=code,
            libraries=list(kernel.libraries),
            side_files=list(filter(None, side_files)),
            scratch=list(kernel.scratch),
            graphs=graphs,
            omissions=[*kernel.omissions, *_omissions(graphs, scrub)],
            why_unrepeatable="Its tree has an entry list, which is not kept." if has_lists else kernel.why_unrepeatable,
        )


def _omissions(graphs: list[Graph], scrub: Scrubber) -> list[str]:
    lacking = (each for graph in graphs for each in graph.globals if each.numbers is None and each.streamed is None)
    why = f"is not kept, since it may hold a secret or takes more than {format_size(inputs.LARGEST_GLOBAL)}"
    sentences = [f"The value of the global {each.name} {why}." for each in lacking if not each.is_constant]
    if scrub.has_removed:
        sentences.append("The queries and passwords of URLs, and whatever looks like a token or a key, are left out.")
    return list(dict.fromkeys(sentences))
