"""The kernel's part in the Snapshots of one run: receives their pieces, and publishes the outputs at its end."""

from collections.abc import Buffer, Callable, Mapping, Sequence
from functools import partial

from hepdeck_engine import packing
from hepdeck_engine.rdf.kernel.snapshot.single_file import SnapshotFile
from hepdeck_engine.snapshot.finished_chunks import FinishedChunks
from hepdeck_engine.snapshot.parts import PartsFolder
from hepdeck_engine.snapshot.pieces import Piece, check_layouts
from hepdeck_engine.snapshot.target import Target, canonical
from hepdeck_engine.tasks import ChunkTask
from hepdeck_model.errors import InputError
from hepdeck_model.records import TaskRecord

type Output = SnapshotFile | PartsFolder


def check_target(target: Target) -> None:
    """Raise if what is at the target now forbids the Snapshot."""
    _checked(target, _output_for(target))


class SnapshotOutputs:
    def __init__(
        self, targets: Sequence[Mapping[int, Target]], skips_files: Sequence[bool], resume_key: str | None
    ) -> None:
        """For each graph, `targets` has the target of each Snapshot, by its index among the graph's results.

        With `resume_key`, the run takes over the chunks that an interrupted one with that key has finished.
        """
        self._resume_key = resume_key
        self._finished: FinishedChunks | None = None
        self._targets = targets
        self._skips_files = skips_files
        self._outputs: dict[Target, Output] = {}
        self._owners: list[Target] = []
        """The first Snapshot to each file or folder."""
        self._first_pieces: dict[Target, Piece] = {}

    def begin(self) -> None:
        all_targets = [target for targets in self._targets for target in targets.values()]
        if all_targets:  # also without a key, to remove what an earlier run has left
            self._finished = FinishedChunks.opened({each.location for each in all_targets}, self._resume_key or "")
        for target in all_targets:
            earlier = [each for each in self._outputs if each.covers(target.location) or target.covers(each.location)]
            if not all(_can_follow(each, target) for each in earlier):
                raise InputError(
                    f"Two Snapshots of one run write {target.shown}. "
                    "Give the second another file, or another name and the mode UPDATE."
                )
            self._outputs[target] = output = self._outputs[earlier[0]] if earlier else _output_for(target)
            _checked(target, output)
            if not earlier:
                self._owners.append(target)
                self._begin(target, output)

    def _begin(self, target: Target, output: Output) -> None:
        finished = self._finished
        tokens = finished.tokens if finished and (finished.tokens or self._resume_key) else None
        if finished and tokens is not None:
            finished.note_token(target.token)
        with target.explained():
            output.begin(tokens, resumes=bool(finished and finished.has_earlier))

    def close(self, *, is_interrupted: bool) -> bool:
        """Remove whatever has not been published, unless a later run can resume from it. Return whether one can."""
        finished = self._finished
        keeps = bool(is_interrupted and finished and (finished.has_earlier or finished.has_grown))
        for target in self._owners:
            self._outputs[target].close(keeps_pieces=keeps)
        if finished:
            finished.close(keeps=keeps)
        return keeps

    def resumed(self, task: ChunkTask) -> tuple[dict[str, object], bytes] | None:
        """Return the record's fields and the unloaded result of a chunk that an earlier run has finished."""
        if not (self._finished and (found := self._finished.find(task))):
            return None
        results = packing.split(found[1])
        for place, target in self._targets[task.graph].items():
            with target.explained():
                if not all(map(self._outputs[target].holds, packing.loads(results[place]))):
                    return None
        return found

    def unload(self, task: ChunkTask, record: TaskRecord, packed: bytes) -> bytes:
        """Return a chunk's partial result with the content of its pieces moved to disk."""
        if not (packed and self._targets[task.graph]):
            return packed
        results: list[Buffer] = [*packing.split(packed)]
        graph, can_resume = task.graph, bool(self._resume_key)
        for place, target in self._targets[graph].items():
            pieces, output = packing.loads(results[place]), self._outputs[target]
            if isinstance(output, SnapshotFile):
                with target.explained():
                    pieces = list(map(output.spool, pieces))
            results[place] = packing.dumps(pieces)
            if not self._skips_files[graph]:  # otherwise these pieces may yet be left out
                self._check_early(target, pieces)
            can_resume &= all(piece.is_of_checked_file for piece in pieces)
        unloaded = packing.joined(results)
        if self._finished and can_resume:
            self._finished.add(task, record, unloaded)
        return unloaded

    def publish(self, pieces_of: Mapping[Target, Sequence[Piece]], report: Callable[[str], None]) -> None:
        """Write the outputs, and give none its name before all are complete.

        `report` raises if the run is cancelled.
        """
        for target, pieces in pieces_of.items():
            check_layouts(pieces, drops_extra_columns=not target.keeps_parts)
        for target, output in self._outputs.items():
            with target.explained():
                if isinstance(output, SnapshotFile):
                    output.add(target, pieces_of[target], partial(report, f"Writing {target.shown}."))
                else:
                    output.prepare(pieces_of[target])
        for target in self._owners:
            with target.explained():
                if isinstance(output := self._outputs[target], SnapshotFile):
                    output.prepare()
                output.check()
            report(f"Writing {target.shown}.")
        for target in self._owners:
            with target.explained():
                self._outputs[target].publish()

    def files(self, target: Target) -> list[str]:
        """Return what a published Snapshot has written, in order."""
        output = self._outputs[target]
        return output.files() if isinstance(output, PartsFolder) else [target.location]

    def _check_early(self, target: Target, pieces: list[Piece]) -> None:
        """Raise as soon as the pieces cannot share one layout, which spares the rest of the run."""
        if pieces[0].position == 0 and (pieces[0].entries or target not in self._first_pieces):
            self._first_pieces[target] = pieces[0]
        if first := self._first_pieces.get(target):
            check_layouts([first, *pieces], drops_extra_columns=not target.keeps_parts)


def _output_for(target: Target) -> Output:
    return PartsFolder(target) if target.keeps_parts else SnapshotFile(target)


def _checked(target: Target, output: Output) -> None:
    with target.explained():
        output.check()
        if isinstance(output, SnapshotFile):
            output.check_name(target)


def _can_follow(earlier: Target, later: Target) -> bool:
    is_same_file = not earlier.keeps_parts and canonical(earlier.location) == canonical(later.location)
    return is_same_file and later.mode == "UPDATE" and later.name != earlier.name
