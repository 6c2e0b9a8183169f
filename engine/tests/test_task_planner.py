"""Simulates a cluster whose tasks end in any order, and some of them twice."""

import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel.scheduling.checks import Checks
from hepdeck_engine.kernel.scheduling.task_planner import TaskPlanner
from hepdeck_engine.tasks import CountTask, MergeTask
from hepdeck_model.errors import RunError
from hepdeck_model.records import TaskRecord


def record(task, **fields):
    return TaskRecord(run="run", id=task.id, kind="chunk", worker="worker", started=0, seconds=0, **fields)


def dataset(files, first_parts=1):
    return Dataset(tuple(File(f"file{index}", "t") for index in range(files)), first_parts)


def play(parts, seed, *, numbers_entries=False):
    """Return the planner, and its result as nested tuples of dataset-wide entry numbers. Each chunk holds one entry."""
    chance = random.Random(seed)
    planner = TaskPlanner(0, dataset(len(parts), parts[0]), numbers_entries=numbers_entries)
    running, results, records = [], {}, []
    while planner.result is None:
        running.extend(iter(planner.take, None))
        task = running.pop(chance.randrange(len(running)))
        if isinstance(task, MergeTask):
            results[task.id] = tuple(results.pop(name) for name in task.inputs)
            records.append(record(task))
        elif isinstance(task, CountTask):
            records.append(record(task, stop=parts[task.position]))
        else:
            results[task.id] = (task.alignment.offset if numbers_entries else sum(parts[: task.position])) + task.part
            records.append(record(task, entries=1, parts=parts[task.position]))
        planner.finish(records[-1])
        planner.finish(chance.choice(records))
    assert (running, planner.take(), list(results)) == ([], None, [planner.result])
    return planner, results[planner.result]


def flatten(result):
    return [result] if isinstance(result, int) else [entry for part in result for entry in flatten(part)]


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 20), min_size=1, max_size=80), st.integers(), st.booleans())
def test_every_chunk_merges_once_in_an_order_that_timing_cannot_change(parts, seed, numbers_entries):
    planner, result = play(parts, seed, numbers_entries=numbers_entries)
    assert flatten(result) == list(range(sum(parts)))
    assert planner.entries == planner.chunks == planner.chunks_done == sum(parts)
    assert result == play(parts, seed + 1)[1]


def test_a_file_that_changes_between_its_chunks_fails_the_run():
    planner = TaskPlanner(0, dataset(1, first_parts=2), numbers_entries=False)
    first, second = iter(planner.take, None)
    planner.finish(record(first, stop=5, url="file0", file_id="old"))
    with pytest.raises(RunError, match="file0 was replaced"):
        planner.finish(record(second, start=5, stop=9, url="file0", file_id="new"))


@pytest.mark.parametrize(("first_parts", "carried"), [(1, [[0, 1], [2, 3]]), (5, [[1], [2, 3]])])
def test_checks_of_known_files_are_shared_out_and_carry_first_chunks(monkeypatch, first_parts, carried):
    monkeypatch.setattr(Checks, "_last_states", {})

    def planner():
        checks = Checks(lambda _: pickle.dumps(list("abcd")), serving_workers=2)
        return TaskPlanner(0, dataset(4, first_parts), numbers_entries=False, checks=checks)

    (check,) = iter((earlier := planner()).take, None)
    assert check.chunks == ()
    earlier.finish(record(check))
    checks = list(iter(planner().take, None))
    assert [[chunk.position for chunk in check.chunks] for check in checks] == carried
    assert [chunk.state for chunk in checks[1].chunks] == ["c", "d"]
