"""Lists what differs between the provenances of two runs."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from hepdeck_model.provenance import Global, Graph, Input, InputFile, Provenance, SideFile, Step
from hepdeck_model.text.sizes import format_size
from hepdeck_server.lab.history.matching import PairedSteps, paired, paired_graphs
from hepdeck_server.lab.history.messages import ChangeSection, DiffLine, RunChange

MOST_CHANGES = 200
_MOST_LINES = 200
_LONGEST_LINE = 2000
_SHOWN_NUMBERS = 100


def sections(earlier: Provenance, later: Provenance) -> list[ChangeSection]:
    graphs = paired_graphs(earlier.graphs, later.graphs)
    both = [(old, new) for old, new in graphs if old and new]
    dataframes = (
        _change(f"The dataframe over {graph.input.name}", "" if old else None, "" if new else None)
        for old, new in graphs
        if not (old and new) and (graph := old or new)
    )
    return [
        _section("Steps", dataframes, *(_steps(old, new) for old, new in both)),
        _section("Code", _by_name(_code(earlier), _code(later))),
        _section("Values", *(_by_name(_values(old, new), _values(new, old)) for old, new in both)),
        _section("Files", *(_files(old.input, new.input) for old, new in both), _side_files(earlier, later)),
        _section("Versions", _by_name(earlier.versions, later.versions)),
    ]


def _section(title: Any, *groups: Iterable[RunChange]) -> ChangeSection:
    """Samples often have the same graph, so each change counts once."""
    changes = list({each.model_dump_json(): each for group in groups for each in group}.values())
    return ChangeSection(title=title, changes=changes[:MOST_CHANGES], total=len(changes))


def _change(name: str, old: str | None, new: str | None) -> RunChange:
    kind: Any = "added" if old is None else "removed" if new is None else "changed"
    return RunChange(name=name[:_LONGEST_LINE], kind=kind, lines=_lines(old or "", new or ""))


def _lines(old: str, new: str) -> list[DiffLine]:
    # A diff begins with two lines that name its files, and one that places its first hunk.
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))[3:]
    lines = [(" ", "…") if each.startswith("@") else (each[0], each[1:_LONGEST_LINE]) for each in diff[:_MOST_LINES]]
    lines += [(" ", f"… and {len(diff) - _MOST_LINES:,} more lines")] * (len(diff) > _MOST_LINES)
    return [DiffLine.model_validate({"sign": sign, "text": text}) for sign, text in lines]


def _by_name(earlier: Mapping[str, str], later: Mapping[str, str]) -> Iterator[RunChange]:
    for name in {**earlier, **later}:
        if earlier.get(name) != later.get(name):
            yield _change(name, earlier.get(name), later.get(name))


def _steps(earlier: Graph, later: Graph) -> Iterator[RunChange]:
    steps = PairedSteps(earlier.steps, later.steps)
    for old, new in steps.pairs:
        step = new or old
        assert step
        name = step.label if step.label.startswith(step.method) else f"{step.method} {step.label}".strip()
        if not (old and new) or old.call != new.call:
            yield _change(name, old.call if old else None, new.call if new else None)
        if old and new and steps.has_moved(old, new):
            yield RunChange(name=name, kind="moved", lines=_lines(_path(steps, old), _path(steps, new)))


def _path(steps: PairedSteps, step: Step) -> str:
    return "\n".join(each.call for each in (*steps.above(step), step))


def _code(provenance: Provenance) -> dict[str, str]:
    """Overloads, and a function and its prototype, share a name."""
    texts: dict[str, list[str]] = {}
    for code in provenance.code:
        texts.setdefault(code.name, []).append(code.text)
    loaded = {f"The library {name.rpartition('/')[2]}": name for name in provenance.libraries}
    return {name: "\n".join(sorted(each)) for name, each in texts.items()} | loaded


def _values(graph: Graph, other: Graph) -> dict[str, str]:
    """A global that only one run reads comes with a change in steps or code, which says more."""
    shared = {each.name for each in other.globals}
    values = {each.name: _value(each) for each in graph.globals if each.name in shared}
    if graph.seed is not None and other.seed is not None:
        values["The seed of random numbers"] = str(graph.seed)
    return values | {"TH1::StatOverflows": str(graph.stat_overflows).lower()}


def _value(value: Global) -> str:
    numbers = value.numbers
    if numbers is None or len(numbers) > _SHOWN_NUMBERS:
        return f"a value with the checksum {value.digest}"
    return ", ".join(str(np.float32(each) if value.format == "f" else each) for each in numbers)


def _files(earlier: Input, later: Input) -> Iterator[RunChange]:
    yield from _by_name(_layout(earlier, later), _layout(later, earlier))
    files = [[file for group in (*each.samples, *each.friends) for file in group.files] for each in (earlier, later)]
    pairs = paired(files[0], files[1], lambda file: (file.url, file.tree), lambda file: file.url, lambda file: file.id)
    for old, new in pairs:
        if not (old and new):
            file = new or old
            assert file
            yield _change(file.url, _entries(old) if old else None, _entries(new) if new else None)
        elif not _is_same(old, new):
            yield _change(new.url, _state(old), _state(new))
        elif old.url != new.url:
            yield RunChange(name=new.url.rpartition("/")[2], kind="moved", lines=_lines(old.url, new.url))


def _layout(own: Input, other: Input) -> dict[str, str]:
    layout = {
        f"The sample {sample.name}": "\n".join(f"{key} = {value}" for key, value in sorted(sample.metadata.items()))
        for sample in own.samples
        if sample.name
    }
    if len(own.samples) > 1 and len(other.samples) > 1:
        shared = {file.url for sample in other.samples for file in sample.files}
        owners = ((file.url, sample.name) for sample in own.samples for file in sample.files)
        layout |= {f"The sample of {url}": name for url, name in owners if url in shared}
    if own.entry_range:
        layout["The range of entries"] = "{:,} to {:,}".format(*own.entry_range)
    if own.entries is not None:
        layout["The number of entries"] = f"{own.entries:,}"
    return layout


def _is_same(old: InputFile, new: InputFile) -> bool:
    """What one run has not come to know is no difference. Versions compare only if they are of one kind."""
    is_one_kind = (" " in (old.version or "")) == (" " in (new.version or ""))
    known = [(old.id, new.id), (old.entries, new.entries), *[(old.version, new.version)] * is_one_kind]
    is_equal = all(ours == theirs for ours, theirs in known if None not in (ours, theirs))
    return is_equal and (old.tree, old.is_skipped) == (new.tree, new.is_skipped)


def _entries(file: InputFile) -> str:
    if file.is_skipped:
        return "skipped"
    return f"tree {file.tree}" + (f", {file.entries:,} entries" if file.entries is not None else "")


def _state(file: InputFile) -> str:
    parts = [_entries(file), file.id and f"UUID {file.id}", file.version and f"version {file.version}"]
    return "\n".join(filter(None, parts))


def _side_files(earlier: Provenance, later: Provenance) -> Iterator[RunChange]:
    def state(file: SideFile) -> str:
        return f"{format_size(file.size)}, SHA-256 {file.sha256[:16]}" if file.sha256 else f"{file.size:,} bytes"

    return _by_name(*({file.path: state(file) for file in each.side_files} for each in (earlier, later)))
