import random

import pytest

from hepdeck_backends.supervisor.metrics import store
from hepdeck_backends.supervisor.metrics.periods import period_of
from hepdeck_backends.supervisor.metrics.store import BARS, LANES, MetricsStore
from hepdeck_model.panels import ChartQuery, PanelQuery, Period
from hepdeck_model.records import RunRecord, SkippedFile, Subject, TaskRecord, WorkerSample


def sample(metrics, worker, time, received=None, **values):
    zeros = dict.fromkeys(["cpu", "memory", "cache_rate", "origin_rate", "network_rate"], 0)
    metrics.add_sample(WorkerSample(worker=worker, time=time, ready=True, **zeros | values), received or time)


def finish(metrics, worker, started, seconds=1, kind="chunk", **fields):
    task = TaskRecord(run="a", id=f"at-{started}", kind=kind, worker=worker, started=started, seconds=seconds, **fields)
    metrics.add_task(task, 1000)
    return task


def chart(metrics, name, start, stop, now, **query):
    asked = PanelQuery(span=Period(start=start, stop=stop), charts={name: ChartQuery(**query)})
    return metrics.panel_data(asked, now).charts[name]


def timeline(metrics, now=1100, first=0, start=1000, stop=1100):
    return metrics.panel_data(PanelQuery(span=Period(start=start, stop=stop), first_lane=first), now).timeline


def test_workers_that_sample_out_of_step_add_up_to_a_level_line():
    metrics = MetricsStore()
    for time in (1010, 1010.5, 1010.75, 1011.5, 1012.25, 1012.5, 1013, 1013.5, 1014):
        sample(metrics, *(("b", time) if time % 1 == 0.5 else ("a", time)), cpu=0.5 if time % 1 == 0.5 else 1)
    cpu = chart(metrics, "cpu", 1011, 1020, now=1014)
    # The second from 1013 is left out, since b has reported only half of it. The latest samples follow.
    assert (cpu.times, cpu.lines["cpu"]) == ([-0.5, 0.5, 1.5, 3], [1.5] * 4)
    assert chart(metrics, "cpu", 1011, 1020, now=1014, worker="b").lines["cpu"] == [0.5] * 4


def test_a_silence_is_a_gap_and_a_silent_worker_does_not_count():
    metrics = MetricsStore()
    sample(metrics, "a", 1002, cpu=1, memory=7)
    sample(metrics, "b", 1009, cpu=1, memory=5)
    cpu = chart(metrics, "cpu", 1002, 1009, now=1009)
    assert cpu.lines["cpu"] == [1, *[None] * 6, 1, 1]
    assert (cpu.now["memory"], [row.worker for row in cpu.rows]) == (5, ["b"])


def test_rates_add_up_to_the_bytes_of_each_tier_however_late_the_samples():
    metrics, time = MetricsStore(), 1000
    sample(metrics, "a", time)
    for seconds in (1, 0.25, 12, 1.5):
        time += seconds
        rates = {"cache_rate": 700, "bucket_rate": 200, "xcache_rate": 100, "origin_rate": 30}
        sample(metrics, "a", time, **{name: size / seconds for name, size in rates.items()})
    sums = chart(metrics, "cache", 990, 1020, now=1020).sums
    assert sums == {"disk": 1600, "bucket": 800, "xcache": 400, "origin": 120}


@pytest.mark.parametrize("skew", [-86_400, 3600])
def test_a_node_with_a_wrong_clock_is_shown_at_the_right_time(skew):
    metrics = MetricsStore()
    sample(metrics, "a", 1010 + skew, received=1010, cpu=1)
    finish(metrics, "a", 1005 + skew)
    assert timeline(metrics).lanes[0].bars[0].start == 5
    assert chart(metrics, "cpu", 1000, 1020, now=1020).sums["cpu"] == 1


def test_a_bar_has_its_phases_and_leads_to_its_record():
    metrics = MetricsStore()
    tasks = [
        finish(metrics, "a", 1000, 4, bytes_from_cache=9, bytes_from_origin=1, open_seconds=1, compile_seconds=2),
        finish(metrics, "a", 1020, kind="merge"),
        finish(metrics, "a", 1010, bytes_from_cache=1, bytes_from_origin=9, open_seconds=0.5, compile_seconds=5),
        finish(metrics, "a", 1030, bytes_from_cache=9, error="no such column"),
        finish(metrics, "a", 1200),
    ]
    found = timeline(metrics)
    assert found.lanes[0].bars == [
        (0, 4, 1, 2, 0, "cache", 1, 0),
        (10, 1, 0.5, 0.5, 0, "origin", 1, 2),
        (20, 1, 0, 0, 1, "merge", 1, 1),
        (30, 1, 0, 0, 0, "failed", 1, 3),
    ]
    assert (found.done, found.failed, found.last_failed) == (3, 1, 3)
    assert [TaskRecord.model_validate_json(metrics.task(serial)) for serial in range(5)] == tasks


def test_a_running_task_gives_way_to_its_record_before_the_next_sample():
    metrics = MetricsStore()
    finish(metrics, "a", 1001, 4)
    sample(metrics, "a", 1008, task="second", task_started=1005)
    (lane,) = timeline(metrics, now=1009).lanes
    assert (lane.doing, lane.bars[1][:2], lane.bars[1].look) == ("second", (5, 4), "running")
    finish(metrics, "a", 1005, 3.5)
    assert [bar.look for bar in timeline(metrics, now=1009).lanes[0].bars] == ["other", "other"]


def test_workers_come_a_page_at_a_time_in_the_order_of_their_numbers():
    metrics = MetricsStore()
    for number in reversed(range(LANES + 2)):
        sample(metrics, f"w-{number}", 1100, cpu=number % 5)
    assert [lane.worker for lane in timeline(metrics).lanes] == [f"w-{number}" for number in range(LANES)]
    assert [lane.worker for lane in timeline(metrics, first=10 * LANES).lanes] == [f"w-{LANES}", f"w-{LANES + 1}"]
    rows = chart(metrics, "cpu", 1000, 1100, now=1100, order="cpu").rows
    assert [row.worker for row in rows[:4]] == ["w-4", "w-9", "w-14", "w-3"]


@pytest.mark.parametrize("seed", range(3))
def test_crowded_tasks_share_bars_and_none_is_lost(seed):
    chance, metrics, time = random.Random(seed), MetricsStore(), 1000
    for index in range(5000):
        seconds = chance.choice([0, 0.001, 0.01, 0.03])
        finish(metrics, "a", time, seconds, error="gone" if index == 2345 else None)
        time += seconds + chance.choice([0, 0.01])
    (lane,) = timeline(metrics).lanes
    assert len(lane.bars) <= BARS + 1
    assert sum(bar.tasks for bar in lane.bars) == 5000
    (failed,) = (bar for bar in lane.bars if bar.look == "failed")
    assert failed.serial <= 2345 < failed.serial + failed.tasks


def test_the_oldest_tasks_and_workers_are_forgotten(monkeypatch):
    monkeypatch.setattr(store, "KEPT_TASKS", 2)
    metrics = MetricsStore()
    for started, worker in enumerate("abb", 1000):
        finish(metrics, worker, started)
    assert (metrics.task(0), metrics.task(3), timeline(metrics).done) == (None, None, 2)
    sample(metrics, "a", 1001, cpu=1)
    sample(metrics, "b", 5000)
    old = chart(metrics, "cpu", 990, 1010, now=5000, worker="a")
    assert (old.worker, old.sums["cpu"]) == (None, 0)


def run(started, state="done", **fields):
    return RunRecord(id=str(started), cluster="local", state=state, started=started, seconds=30, **fields)


def store_with(runs):
    metrics = MetricsStore()
    for each in runs:
        metrics.add_run(each)
    return metrics


def test_a_run_has_its_latest_state_and_keeps_its_position():
    metrics = store_with([run(1000, "running"), run(1001), run(1000, "running"), run(1000, "failed")])
    assert metrics.run("1000") == run(1000, "failed")
    assert [each.id for each in metrics.panel_data(PanelQuery(), 1040).runs] == ["1001"]


def test_the_oldest_runs_are_forgotten(monkeypatch):
    monkeypatch.setattr(store, "KEPT_RUNS", 2)
    metrics = store_with(map(run, (1, 2, 3)))
    assert [metrics.run(name) for name in "123"] == [None, run(2), run(3)]


def test_the_period_of_recent_runs_leaves_out_a_much_older_one_and_stands_still_after_the_last():
    runs = [run(1000), run(2000), run(2100)]
    periods = [period_of(span, runs, 2500) for span in ("recent", "latest", "minutes")]
    assert [(period.start, period.stop) for period in periods] == [(1997, 2133), (2097, 2133), (2200, 2500)]


def test_panel_data_has_the_runs_in_progress_and_only_the_first_of_their_skipped_files():
    runs = [run(1000, "running", skipped=[SkippedFile(url="u", cause="c")] * 5000), run(1001), run(1002, "running")]
    shown = store_with(runs).panel_data(PanelQuery(), 1010).runs
    assert [(run.id, len(run.skipped), run.files_skipped) for run in shown] == [("1002", 0, 0), ("1000", 10, 5000)]


def test_a_peak_is_as_high_over_an_hour_as_over_a_minute():
    metrics = MetricsStore()
    for second in range(4000, 4060):
        sample(metrics, "a", second, origin_rate=11.8e6 if second == 4031 else 0)
    for start in (4000, 460):
        assert max(filter(None, chart(metrics, "cache", start, 4060, 4060).lines["origin"])) == 11.8e6


def test_the_tasks_that_a_run_s_end_cuts_off_keep_their_bars():
    metrics = MetricsStore()
    sample(metrics, "a", 1010, task="a.root", task_started=1005, run="ended")
    sample(metrics, "b", 1010, task="b.root", task_started=1006, run="other")
    metrics.cut_off("ended", 1011)
    sample(metrics, "a", 1011.5, task="a.root", task_started=1005, run="ended")
    sample(metrics, "c", 1011.5, task="c.root", task_started=1010.5, run="ended")
    finish(metrics, "a", 1005, 7)
    shown = timeline(metrics, now=1012)
    assert (shown.done, shown.running, shown.cancelled, shown.failed) == (0, 1, 2, 0)
    bars = [[(bar.look, bar.start, bar.seconds) for bar in lane.bars] for lane in shown.lanes]
    assert bars == [[("cancelled", 5, 6)], [("running", 6, 6)], [("cancelled", 10.5, 1)]]
    assert TaskRecord.model_validate_json(metrics.task(shown.lanes[0].bars[0].serial)).label == "a.root"


def test_the_runs_of_a_live_view_push_no_other_run_out():
    view = Subject(notebook="", dataset="", results="", analysis="", series="view")
    dragged = [run(second, subject=view) for second in range(10, 300)]
    metrics = store_with([first := run(5), *dragged, run(300, "cancelled", subject=view)])
    assert [each.id for each in (first, *dragged) if metrics.run(each.id)] == [first.id, dragged[-1].id]
    assert metrics.panel_data(PanelQuery(), 400).runs[0].id == dragged[-1].id
