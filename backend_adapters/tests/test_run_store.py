import asyncio

from hepdeck_backends.state import run_store
from hepdeck_backends.supervisor.ended_runs import EndedRuns
from hepdeck_model.records import RunRecord, Subject, TaskRecord


def run(name, state="running", started=0):
    return RunRecord(id=name, cluster="local", state=state, started=started)


def task(name):
    return TaskRecord(run="a", id=name, kind="chunk", worker="worker-1", started=0, seconds=1)


def test_only_the_newest_runs_stay_on_disk(monkeypatch, tmp_path):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    monkeypatch.setattr(run_store, "KEPT", 2)
    runs = [run(name, "done", started) for started, name in enumerate("cba")]
    for each in runs:
        run_store.save(each, [task(each.id).model_dump_json()])
    assert list(run_store.read(run_store.paths())) == [runs[2], runs[1]]
    tasks = sorted(run_store.directory().glob("*.jsonl"))
    assert [TaskRecord.model_validate_json(path.read_bytes()) for path in tasks] == [task("b"), task("a")]


def test_a_run_whose_tasks_would_take_the_last_tenth_of_the_disk_is_kept_without_them(monkeypatch, small_disk):
    monkeypatch.setenv("HEPDECK_HOME", str(small_disk))
    for started, name in enumerate("ab"):
        run_store.save(run(name, "done", started), ["x" * 999] * 28_000)
    assert [each.id for each in run_store.read(run_store.paths())] == ["b", "a"]
    assert [path.name.partition("-")[2] for path in run_store.directory().glob("*.jsonl")] == ["a.tasks.jsonl"]


def test_a_damaged_or_newer_record_is_passed_over_and_left_as_it_is(monkeypatch, tmp_path):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    run_store.save(run("a", "done"), [])
    (path,) = run_store.paths()
    others = {
        path.with_stem("2-newer"): path.read_text().replace('"version":1', '"version":2'),
        path.with_stem("3"): "{",
    }
    for other, text in others.items():
        other.write_text(text)
    run_store.save(run("b", "done", 1), [])
    assert [each.id for each in run_store.read(run_store.paths())] == ["b", "a"]
    assert {other: other.read_text() for other in others} == others


def test_a_view_that_runs_without_a_pause_writes_nothing_until_it_ends(monkeypatch, tmp_path):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    subject = Subject(notebook="", dataset="", results="", analysis="", series="view")

    async def drag():
        ended = EndedRuns()
        for number, state in enumerate(["done"] * 50 + ["cancelled"]):
            ended.add(run(str(number), state, number).model_copy(update={"subject": subject}), [])
        ended.add(run("cell", "cancelled"), [])
        assert [each.id for each in run_store.read(run_store.paths())] == ["cell"]
        ended.flush()

    asyncio.run(drag())
    assert [each.id for each in run_store.read(run_store.paths())] == ["49", "cell"]
