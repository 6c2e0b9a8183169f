import pytest

from hepdeck_engine.kernel.advice import TaskTotals, advise
from hepdeck_model.records import TaskRecord


def record(worker="1", started=1000, seconds=10, **fields):
    return TaskRecord(run="run", id="task", kind="chunk", worker=worker, started=started, seconds=seconds, **fields)


@pytest.mark.parametrize(
    ("fields", "rounds", "queued", "expected"),
    [
        ({"cpu_seconds": 9, "bytes_from_cache": 100}, 3, 0, ("cpu", True)),
        ({"cpu_seconds": 9, "bytes_from_cache": 100}, 1, 0, ("cpu", False)),
        ({"cpu_seconds": 2, "bytes_from_origin": 100}, 3, 0, ("origin", False)),
        ({"cpu_seconds": 2, "bytes_from_cache": 100}, 3, 0, ("waiting", False)),
        ({"cpu_seconds": 9, "compile_seconds": 8}, 1, 0, ("start-up", False)),
        ({"cpu_seconds": 9}, 3, 60, ("start-up", False)),
    ],
)
def test_advice_names_what_took_longest(fields, rounds, queued, expected):
    totals = TaskTotals()
    for turn in range(rounds):
        for worker in "12":
            totals.add(record(worker, 1000 + 10 * turn, **fields))
    advice = advise(totals, queued + 10 * rounds)
    assert (advice.bound_by, advice.more_workers_help) == expected
