from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from hepdeck_engine.dataset import Dataset, EmptySource
from hepdeck_engine.kernel import run as run_module
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.tasks import Graph, Plan, UserCode
from hepdeck_model.errors import RunCancelledError


def test_a_run_records_how_long_it_had_no_worker(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(run_module, "time", SimpleNamespace(monotonic=lambda: clock.now, time=lambda: clock.now))
    monkeypatch.setenv("HEPDECK_PLACEMENT", "off")

    def a_second_passes():
        clock.now += 1
        return []

    # The worker comes after 240 s, and is lost for 5 s later on.
    execution = SimpleNamespace(
        fan_in=8,
        takes_batches=False,
        cache_groups=lambda: [] if clock.now <= 240 or 245 < clock.now <= 250 else [CacheGroup("off", ("worker",))],
        why_waiting=lambda: None,
        submit=lambda *_: None,
        finished=a_second_passes,
        report=lambda _: clock.now < 260,
    )
    executor = SimpleNamespace(name="cluster", execute=lambda _: nullcontext(execution))
    run = run_module.Run(executor, Plan("run", (Graph(()),), UserCode()), [Dataset((EmptySource(10),))], {})
    with pytest.raises(RunCancelledError):
        run.carry_out(print)
    assert (run.record.seconds, run.record.waited_seconds) == (260, 245)
