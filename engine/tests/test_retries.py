import pytest

from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.scheduling.retries import Retries
from hepdeck_engine.tasks import ChunkTask
from hepdeck_model.records import TaskRecord


def record(**fields):
    return TaskRecord(run="run", id="task", kind="chunk", worker="1", started=1000, **fields)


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
    while retries.schedule(task, failure, now=0):
        assert retries.due(now=0.5) == []
        (task,) = retries.due(now=10)
    assert task.attempt + 1 == attempts
