"""Writes a run as a Python script. The user's words go in only as literals and as comments of one line."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from hepdeck_engine.definitions import PREFIX
from hepdeck_engine.provenance.python_source import literal
from hepdeck_model.provenance import Code, FileGroup, Graph, Input, Provenance, Step
from hepdeck_model.records import RunRecord
from hepdeck_server.lab.history.script_parts import FUNCTIONS, MODULES


def why_unrepeatable(provenance: Provenance) -> str | None:
    for graph in provenance.graphs:
        parents = {step.parent for step in graph.steps}
        if needed := next((step for step in graph.steps if step.why_unrepeatable and step.id in parents), None):
            return f"{needed.call} cannot be written as Python, since {needed.why_unrepeatable}."
    if not any(step.is_result and not step.why_unrepeatable for graph in provenance.graphs for step in graph.steps):
        return provenance.why_unrepeatable or " ".join(omissions(provenance))
    return provenance.why_unrepeatable


def omissions(provenance: Provenance) -> list[str]:
    steps = (step for graph in provenance.graphs for step in graph.steps if step.why_unrepeatable)
    left_out = [f"{step.call} is left out, since {step.why_unrepeatable}." for step in steps]
    return [*provenance.omissions, *dict.fromkeys(left_out)]


def file_name(run: RunRecord) -> str:
    notebook = run.subject.notebook.rpartition(".")[0] if run.subject else ""
    stem = re.sub(r"\W+", "_", notebook, flags=re.ASCII).strip("_")[:40] or "run"
    return f"{stem}_{run.id[:8]}.py"


def script_of(run: RunRecord, provenance: Provenance) -> str:
    draws = any(graph.seed is not None for graph in provenance.graphs)
    graphs = _Graphs(is_one=len(provenance.graphs) == 1, on_cluster=draws)
    run_blocks = [
        "# Each result comes with checksums of the value that the run has given.\nresults, varied, inputs = {}, {}, []",
        *(block for graph in provenance.graphs for block in graphs.blocks(graph)),
        *["ROOT.RDF.RunGraphs([result for result, _ in results.values() if hasattr(result, 'IsReady')])"] * draws,
        "save_and_check(results, varied, inputs)",
    ]
    blocks = [
        "\n".join(f"require_file({literal(each.path)}, {literal(each.sha256)})" for each in provenance.side_files),
        "\n".join(f"ROOT.gSystem.Load({_local(each)})" for each in provenance.libraries),
        *_code(provenance.code),
        _globals(provenance.graphs),
        *([_on_cluster(provenance, run_blocks)] if draws else run_blocks),
    ]
    body = "\n\n".join(filter(None, blocks))
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    functions = [text.strip() for name, text in FUNCTIONS.items() if name in used]
    used |= {name for name in MODULES if any(re.search(rf"\b{name}\.\w", text) for text in functions)}
    packages = [*["hepdeck", "hepdeck.replay"] * ("hepdeck" in used), *["numpy"] * ("numpy" in used), "ROOT"]
    imports = ["\n".join(f"import {name}" for name in each) for each in (filter(used.__contains__, MODULES), packages)]
    head = "\n\n".join([_heading(run, provenance, needs_hepdeck="hepdeck" in used, draws=draws), *imports])
    return "\n\n\n".join([head, *functions, body]) + "\n"


def _heading(run: RunRecord, provenance: Provenance, *, needs_hepdeck: bool, draws: bool) -> str:
    notebook = f" of {run.subject.notebook}" if run.subject and run.subject.notebook else ""
    started = datetime.fromtimestamp(run.started, UTC)
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    skipped = sum(file.is_skipped for graph in provenance.graphs for each in graph.input.samples for file in each.files)
    lines = [
        # Python looks for an encoding in the first two lines, so those have none of the user's words.
        f"Start this script with python. It needs ROOT{' and hepdeck' * needs_hepdeck}, and access to the files below.",
        "It saves its results under its own name, and fails if they are not those of the run that it repeats:",
        f"{run.id[:8]}{notebook}, from {started:%Y-%m-%d %H:%M} UTC, with {versions}.",
        *["To use a cluster, put `import hepdeck; hepdeck.use(NAME)` first."] * (not draws),
        *[f"The run has skipped {skipped:,} of its files, and so does the script."] * bool(skipped),
        *omissions(provenance),
    ]
    return "\n".join("# " + "".join(each if each.isprintable() else " " for each in line) for line in lines)


def _text(text: str) -> str:
    """Return a literal that keeps the text's lines, where one can."""
    is_plain = text.replace("\n", "").replace("\t", "").isprintable() and '"""' not in text
    return f'r"""\n{text}\n"""' if is_plain else literal(text)


def _local(text: str) -> str:
    return literal(text) + f".replace({literal(PREFIX)}, sys.prefix)" * (PREFIX in text)


def _code(code: Sequence[Code]) -> Iterator[str]:
    """Cling breaks if it has to load a library between the initializers of two globals, so each ends a text."""
    is_called = any(each.by_initialize and each.kind == "python" for each in code)
    joined: list[str] = []
    for each in code:
        if is_called and each.by_initialize and each.kind != "python":
            continue
        if each.kind in ("declaration", "variable"):
            joined.append(each.text)
        if joined and each.kind != "declaration":
            yield f"declare_cpp({_text('\n'.join(joined))})"
            joined = []
        if each.kind == "directive":
            yield f"ROOT.gInterpreter.Declare({_local(each.text)})"
        elif each.kind == "python":
            yield each.text
    if joined:
        yield f"declare_cpp({_text('\n'.join(joined))})"


def _globals(graphs: Sequence[Graph]) -> str:
    lines = ["ROOT.TH1.StatOverflows(True)"] * graphs[0].stat_overflows
    for each in {value.name: value for graph in graphs for value in graph.globals}.values():
        name = literal(each.name)
        if each.is_constant and not each.name.endswith("()"):
            continue
        if each.numbers is not None:
            lines.append(f"set_numbers({name}, {literal(each.format)}, {literal(each.numbers)})")
        elif each.streamed is not None:
            layout = f", {literal(each.classes)}" * bool(each.classes) + ", is_member=True" * each.is_member
            lines.append(f"hepdeck.replay.set_global({name}, {literal(each.streamed)}{layout})")
    return "\n".join(lines)


def _on_cluster(provenance: Provenance, blocks: Sequence[str]) -> str:
    lines = [
        "# Each chunk of the run has drawn its own random numbers, so it takes a cluster to draw the same.",
        *(f"hepdeck.scratch({literal(name)})" for name in provenance.scratch),
    ]
    for index, graph in enumerate(provenance.graphs):
        if graph.seed is not None:
            lines.append(f"hepdeck.replay.set_seeds({index}, {graph.seed}, {literal(graph.generators)})")
    return "\n".join([*lines, "with hepdeck.start() as cluster:", textwrap.indent("\n\n".join(blocks), "    ")])


class _Graphs:
    """Writes the dataframes of one script."""

    def __init__(self, *, is_one: bool, on_cluster: bool) -> None:
        self._is_one = is_one
        self._on_cluster = on_cluster
        self._keys = {""}

    def blocks(self, graph: Graph) -> Iterator[str]:
        yield self._dataframe(graph.input)
        checksums = {result.step: result.checksums for result in graph.results}
        varied = {step.parent for step in graph.steps if step.method == "VariationsFor"}
        names: dict[int, str] = {}
        variables, lines, sumw2 = {0: "df"}, [], False
        for number, step in enumerate((step for step in graph.steps if not step.why_unrepeatable), start=1):
            parent = variables[step.parent]
            if step.method == "VariationsFor":
                lines.append(f"varied[{names[step.parent]}] = ROOT.RDF.Experimental.VariationsFor({parent})")
                continue
            if step.method.startswith(("Histo", "Profile")) and step.sumw2 != sumw2:
                sumw2 = step.sumw2
                lines.append(f"ROOT.TH1.SetDefaultSumw2({sumw2})")
            is_result = step.is_result or step.id in varied
            own = variables[step.id] = f"{'result' if is_result else 'df'}{number}"
            lines.append(f"{own} = {_booking(step, parent)}")
            if is_result:
                label = step.label if self._is_one else f"{graph.input.name}: {step.label}"
                names[step.id] = literal(self._unique(label))
                lines.append(f"results[{names[step.id]}] = {own}, {literal(checksums.get(step.id, []))}")
        yield "\n".join(lines + ["ROOT.TH1.SetDefaultSumw2(False)"] * sumw2)

    def _unique(self, label: str) -> str:
        """Names must differ as keys of a ROOT file too."""
        name, number = label, 1
        while (key := re.sub(r"\W+", "_", name).strip("_")) in self._keys:
            name = f"{label} {(number := number + 1)}"
        self._keys.add(key)
        return name

    def _dataframe(self, dataset: Input) -> str:
        constructor = "cluster.RDataFrame" if self._on_cluster else "ROOT.RDataFrame"
        options = f", npartitions={dataset.partitions}" * self._on_cluster
        if dataset.entries is not None:
            return f"df = {constructor}({dataset.entries}{options})"
        first = dataset.samples[0]
        is_plain = not (first.name or dataset.friends or dataset.entry_range or dataset.samples[1:])
        if is_plain and len({file.tree for file in first.files}) == 1:
            columns = f", {literal(dataset.default_columns)}" * bool(dataset.default_columns)
            arguments = f"{literal(first.files[0].tree)}, [url for _, url, _ in files]{columns}{options}"
            return f"{_files(first)}\ndf = {constructor}({arguments})"
        lines = ["spec = ROOT.RDF.Experimental.RDatasetSpec()"]
        for each in (each for each in dataset.samples if not all(file.is_skipped for file in each.files)):
            lines += [
                _files(each),
                f"spec.AddSample(make_sample({literal(each.name)}, files, {literal(each.metadata)}))",
            ]
        for each in dataset.friends:
            alias = literal(each.name or each.files[0].tree)
            lines += [_files(each), f"spec.WithGlobalFriends([f[0] for f in files], [f[1] for f in files], {alias})"]
        if dataset.entry_range:
            lines.append(f"spec.WithGlobalRange({literal(dataset.entry_range)})")
        return "\n".join([*lines, f"df = {constructor}(spec{options})"])


def _booking(step: Step, parent: str) -> str:
    return f"call_cpp({parent}, {step.arguments})" if step.method == "Apply" else f"{parent}.{step.call}"


def _files(group: FileGroup) -> str:
    rows = (f"    {literal((file.tree, file.url, file.id))},\n" for file in group.files if not file.is_skipped)
    return f"files = [  # tree, URL, UUID\n{''.join(rows)}]\ninputs += files"
