from hepdeck_backends.worker.usage_ledger import UsageLedger
from hepdeck_model.records import IoCounters


def test_tasks_that_overlap_share_what_was_used_and_no_byte_is_lost():
    ledger = UsageLedger(slots=2)
    ledger.update(5, IoCounters(bytes_from_origin=7))
    ledger.open("a", "first", 0, taken=[])
    ledger.update(6, IoCounters(bytes_from_origin=107))
    ledger.open("b", "second", 1, taken=[])
    ledger.update(10, IoCounters(bytes_from_origin=118))

    used = [(usage.slot, usage.cpu_seconds, usage.io.bytes_from_origin) for usage in ledger.usages.values()]
    assert used == [(0, 3, 105), (1, 2, 6)]
    assert [io.bytes_from_origin for io in ledger.io_by_slot] == [112, 6]


def test_a_task_avoids_the_engines_slots_unless_there_is_no_other():
    ledger = UsageLedger(slots=2)
    ledger.open("a", "first", 0, taken=[0])
    ledger.open("b", "second", 0, taken=[0])
    assert [usage.slot for usage in ledger.usages.values()] == [1, 0]
