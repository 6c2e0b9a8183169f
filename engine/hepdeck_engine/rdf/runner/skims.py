"""Writes a chunk's skim in the same event loop as its results, and chooses the filter to make it at."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.dataset import File
from hepdeck_engine.rdf import files
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.runner.chunk_store import ChunkStore
from hepdeck_engine.tasks import Graph, Outcome

NAME = "skim"

# The earliest cut that is this selective is taken, since later filters are the ones that change.
_SELECTIVE = 0.25
_MAX_SHARE = 0.5
_NUMBER = r"(?:(?:unsigned|signed|bool|char|short|int|long|float|double| )+|(?:std::)?u?int\d+_t|U?\w+_t)"
_PLAIN = re.compile(rf"{_NUMBER}|ROOT::VecOps::RVec<{_NUMBER}>")

type SkimChoices = dict[tuple[str, ...], tuple[int, ...]]
"""For a graph's cuts, the indices of those that proved worth a skim. Later chunks then need not try all."""


@dataclass(frozen=True)
class _Trial:
    place: int
    draft: Path
    skim: Any


class SkimWriter:
    def __init__(
        self,
        graph: Graph,
        chunk_store: ChunkStore,
        contents: files.FileContents,
        choices: SkimChoices,
        stack: ExitStack,
    ) -> None:
        """`graph` is the whole graph, even if some of its results are stored. Drafts last as long as `stack`."""
        assert graph.reusable
        self._reusable = graph.reusable
        self._chunk_store = chunk_store
        self._contents = contents
        self._choices = choices
        self._stack = stack
        self._cuts = self._reusable.cuts_to_write
        self._chosen_as = (*(self._reusable.cut_keys[cut].digest for cut in self._cuts), str(contents.is_lzma))
        self._trials: list[_Trial] = []
        self._types: dict[str, str] = {}
        self._all_columns: frozenset[str] = frozenset()
        self.has_inputs = False
        """Whether the file has every name that the reuse keys take for a column."""
        self.note: str | None = None

    @property
    def is_writing(self) -> bool:
        return bool(self._trials)

    def book(self, head: Any, nodes: Mapping[int, Any]) -> None:
        self.has_inputs = all(map(head.HasColumn, self._reusable.inputs))
        # The head's own skim holds every entry, which pays only where those are slow to decompress.
        untried = tuple(range(0 if self._contents.is_lzma else 1, len(self._cuts)))
        places = [place for place in self._choices.get(self._chosen_as, untried) if self._cuts[place] in nodes]
        if not (places and self.has_inputs and self._find_columns(head)):
            return
        if not self._chunk_store.reuse_store.has_room():
            self.note = f"No skim is made: the disk of {self._chunk_store.reuse_store.location} is nearly full."
            return
        largest = self._chunk_store.reuse_store.largest_item
        for place in places:
            draft = self._stack.enter_context(self._chunk_store.reuse_store.draft())
            most = _MAX_SHARE if place else 1
            cut = ROOT.RDF.AsRNode(nodes[self._cuts[place]])
            skim = support("skim.hxx").Skim(ROOT.RDF.AsRNode(head), cut, most, largest, str(draft), list(self._types))
            self._trials.append(_Trial(place, draft, skim))

    def keep(self, outcome: Outcome) -> bool:
        shares = {trial.place: kept / outcome.entries for trial in self._trials if (kept := trial.skim.Kept())}
        selective = [place for place, share in shares.items() if share <= _SELECTIVE]
        fair = [place for place, share in shares.items() if share <= _MAX_SHARE or place == 0]
        place = min(selective or fair, default=None)
        if place is None:
            if any(trial.skim.IsTooLarge() for trial in self._trials):
                self.note = "A skim is too large to be kept."
            elif self._trials:
                self.note = "No skim is made: the filters before the first branch or variation keep most entries."
                self._choices[self._chosen_as] = ()
            return False
        self._choices[self._chosen_as] = (place,)
        (trial,) = (trial for trial in self._trials if trial.place == place)
        if not self._is_exact_copy(trial):
            return False
        columns, key = frozenset(self._types), self._reusable.cut_keys[self._cuts[place]]
        return self._chunk_store.keep_skim(
            trial.draft, key, outcome, trial.skim.Kept(), columns, self._all_columns - columns
        )

    def _find_columns(self, head: Any) -> bool:
        self._all_columns = frozenset(str(support("skim.hxx").ColumnsOf(ROOT.RDF.AsRNode(head))).splitlines())
        mentioned = frozenset().union(*self._reusable.names.values())
        tree = self._contents.tree
        for name in sorted(self._all_columns & mentioned | self._reusable.inputs):
            self._types[name] = kind = str(head.GetColumnType(name))
            is_exact = tree is None or support("skim.hxx").IsCopiedExactly(tree, name)
            if not (name.isidentifier() and _PLAIN.fullmatch(kind) and is_exact):
                self.note = f"No skim is made: {name} is not a plain number, or a list of numbers."
                return False
        return bool(self._types)

    def _is_exact_copy(self, trial: _Trial) -> bool:
        try:
            with files.opened(File(str(trial.draft), NAME)) as written:
                frame = ROOT.RDataFrame(written.tree)
                changed = [
                    name for name, kind in self._types.items() if _plain(frame.GetColumnType(name)) != _plain(kind)
                ]
                is_whole = written.boundaries[-1] == trial.skim.Kept()
                del frame
        except ReadError as error:
            self.note = f"No skim is made. {error}"
            return False
        if changed:
            self.note = f"No skim is made: it would change the type of {changed[0]}."
        return bool(is_whole and not changed)


def _plain(kind: Any) -> str:
    """Return the compiler's name for a type, which may have several spellings."""
    if listed := re.fullmatch(r"ROOT::VecOps::RVec<(.+)>", str(kind)):
        return f"RVec<{_plain(listed[1])}>"
    return str(ROOT.TClassEdit.ResolveTypedef(str(kind), True))
