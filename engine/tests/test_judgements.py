"""What the engine makes of task records: advice, and whether to try again."""

import pytest

from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.advice import Spent, advise
from hepdeck_engine.kernel.scheduling.retries import Retries
from hepdeck_engine.read_errors import ReadError
from hepdeck_engine.tasks import ChunkTask
from hepdeck_model.records import TaskRecord


def record(worker="1", started=1000, seconds=10, **fields):
    return TaskRecord(run="run", id="task", kind="chunk", worker=worker, started=started, seconds=seconds, **fields)


@pytest.mark.parametrize(
    ("fields", "rounds", "queued", "verdict"),
    [
        ({"cpu_seconds": 9, "bytes_from_cache": 100}, 3, 0, ("cpu", True)),
        ({"cpu_seconds": 9, "bytes_from_cache": 100}, 1, 0, ("cpu", False)),
        ({"cpu_seconds": 2, "bytes_from_origin": 100}, 3, 0, ("origin", False)),
        ({"cpu_seconds": 2, "bytes_from_cache": 100}, 3, 0, ("waiting", False)),
        ({"cpu_seconds": 9, "compile_seconds": 8}, 1, 0, ("start-up", False)),
        ({"cpu_seconds": 9}, 3, 60, ("start-up", False)),
    ],
)
def test_advice_names_what_took_longest(fields, rounds, queued, verdict):
    spent = Spent()
    for turn in range(rounds):
        for worker in "12":
            spent.add(record(worker, 1000 + 10 * turn, **fields))
    advice = advise(spent, queued + 10 * rounds)
    assert (advice.bound_by, advice.more_workers_help) == verdict


@pytest.mark.parametrize(
    ("failure", "attempts"),
    [
        (record(seconds=0, fault="origin"), 4),
        (record(seconds=11, fault="origin"), 2),
        (record(seconds=26, fault="origin"), 1),
        (record(seconds=300, fault="origin", bytes_from_origin=1), 4),
        (record(seconds=0, fault="file"), 1),
        (record(seconds=0), 1),
    ],
)
def test_an_origin_gets_more_chances_while_a_dead_one_is_still_reported_soon(failure, attempts):
    retries, task = Retries(), ChunkTask(0, 0, File("root://origin//a.root", "t"))
    while retries.take_on(task, failure, now=0):
        assert retries.due(now=0.5) == []
        (task,) = retries.due(now=10)
    assert task.attempt + 1 == attempts


@pytest.mark.parametrize(
    ("said", "fault"),
    [
        ("[FATAL] Connection error", "origin"),
        ("[ERROR] Operation expired", "origin"),
        ("[ERROR] Server responded with an error: [3011] Unable to open /a.root; no such file or directory", "file"),
        ("[ERROR] Server responded with an error: [3010] Unable to open /a.root; permission denied", None),
        ("[FATAL] Auth failed", None),
    ],
)
def test_only_a_fault_in_the_file_itself_counts_as_a_bad_file(said, fault):
    assert ReadError(said).fault == fault
