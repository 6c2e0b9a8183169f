"""The work that reuse saves a rerun, and how the run reports that."""

import uuid

import numpy as np
import psutil
import pytest
import uproot

import hepdeck
from hepdeck_backends.state import run_store
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_model.records import TaskRecord
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def names(write_events, ntuple):
    return [write_events(ntuple=ntuple) for _ in range(3)]


def spectrum(frame, bins=10, later=0.5):
    everything = frame.Count()
    histogram = frame.Filter("y < 0.1").Filter(f"z > {later}").Histo1D(("h", "", bins, 0, 1000), "x")
    return [everything.GetValue(), *(histogram.GetBinContent(index + 1) for index in range(bins))]


def counts(run):
    return run.reuse.from_results, run.reuse.from_skims, run.reuse.skims_written


def test_reruns_read_no_file_data_and_added_files_cost_only_themselves(root, cluster, origin, relay, names):
    def run(chosen, **edits):
        before = relay.bytes_from_origin
        ours = spectrum(cluster.RDataFrame("t", list(map(relay.url, chosen))), **edits)
        assert ours == spectrum(root.RDataFrame("t", [str(origin.directory / name) for name in chosen]), **edits)
        assert cluster.last_run.entries == 400 * len(chosen)
        return cluster.last_run, relay.bytes_from_origin - before

    first, _ = run(names[:2])
    assert counts(first) == (0, 0, 2)
    for edits, expected in (({}, (2, 0, 0)), ({"bins": 20}, (0, 2, 0)), ({"later": 0.2}, (0, 2, 2))):
        rerun, sent = run(names[:2], **edits)
        assert counts(rerun) == expected
        assert rerun.bytes_from_cache == rerun.bytes_from_origin == 0
        assert sent < 5 * 1500  # a fingerprint for each check, and for each open of the first file in the kernel
    assert "2 of 2 chunks from stored columns" in str(rerun)
    more, _ = run(names)
    assert counts(more) == (2, 0, 1)


def test_stored_columns_keep_values_and_types_for_rdataframes_loop(root, cluster, origin, names):
    def rows(frame, later):
        kept = frame.Filter("y < 0.1").Filter(f"z > {later}").Define("n", "v.size() * sizeof(v[0]) + sizeof(q)")
        return kept.Define("sum", "Sum(v) + Sum(ids / 2)").AsNumpy(["x", "q", "n", "sum"])

    rows(cluster.RDataFrame("t", origin.url(names[0])), 0.5)
    ours = rows(cluster.RDataFrame("t", origin.url(names[0])), 0.2)
    assert (cluster.last_run.reuse.from_skims, cluster.last_run.loops.rdataframe) == (1, 1)
    assert cluster.last_run.loops.notes == ("AsNumpy is left to RDataFrame.",)
    for column, values in rows(root.RDataFrame("t", str(origin.directory / names[0])), 0.2).items():
        np.testing.assert_array_equal(ours[column], values, strict=True)


def test_each_edit_costs_only_what_has_changed(root, cluster, origin, write_events, stored):
    name, before = write_events(), set(stored("column"))

    def run(first=0.1, later=0.5, column="x"):
        def total(frame):
            return frame.Filter(f"y < {first}").Filter(f"z > {later}").Sum(column).GetValue()

        assert total(cluster.RDataFrame("t", origin.url(name))) == total(
            root.RDataFrame("t", str(origin.directory / name))
        )
        run = cluster.last_run
        return run.bytes_from_origin + run.bytes_from_cache > 0

    assert [run(), run(first=0.9), run(column="q"), run(first=0.5, column="q")] == [True, False, True, False]
    (listed,) = cluster.cache.reuse.files(origin.url(name))
    assert listed.columns == ("q", "x", "y", "y < 0.1", "y < 0.5", "y < 0.9", "z", "z > 0.5")
    # What the tight filter has left is enough for a looser later one, but not for a looser first one.
    name = write_events()
    run()
    for path in set(stored("whole")) - before:
        path.unlink()
    assert [run(later=0.1), run(first=0.2)] == [False, True]


def test_friends_columns_are_stored_until_a_friend_changes(root, cluster, origin, write_events):
    main, friend = write_events(), write_events()

    def total(make, locate, limit):
        spec = root.RDF.Experimental.RDatasetSpec()
        spec.AddSample(root.RDF.Experimental.RSample("main", "t", locate(main)))
        spec.WithGlobalFriends("t", locate(friend), "other")
        return make(spec).Filter(f"other.y < {limit}").Define("both", "x * other.x").Sum("both").GetValue()

    def run(limit):
        assert total(cluster.RDataFrame, origin.url, limit) == total(
            root.RDataFrame, lambda name: str(origin.directory / name), limit
        )
        return counts(cluster.last_run)

    assert [run(0.5), run(0.5), run(0.6)] == [(0, 0, 1), (1, 0, 0), (0, 1, 1)]
    write_events(name=friend)
    assert run(0.6) == (0, 0, 1)


def test_quick_chunks_share_tasks_and_give_the_same_sum(cluster, origin, write_events):
    urls = [origin.url(write_events()) for _ in range(12)]

    def run(chosen, **options):
        return cluster.RDataFrame("t", chosen, **options).Define("e", "y * z").Sum("e").GetValue()

    run(urls[::3])
    assert run(urls) == run(urls) == run(urls, reuse=False)
    run(urls)
    path = until(lambda: next(run_store.directory().glob(f"*-{cluster.last_run.id}.tasks.jsonl"), None))
    tasks = list(map(TaskRecord.model_validate_json, path.read_text().splitlines()))
    assert (cluster.last_run.reuse.from_results, cluster.last_run.entries) == (12, 4800)
    assert sum(len(task.batched) or 1 for task in tasks) == 12 > 2 * len(tasks)
    assert any(task.kind == "check" and task.reused for task in tasks)


@pytest.mark.parametrize("old", [2, 0], ids=["another sum", "a crash"])
def test_what_is_computed_while_a_file_is_checked_counts_only_if_it_is_unchanged(cluster, origin, old):
    names = [f"{uuid.uuid4().hex}.root" for _ in range(4)]

    def write(name, value):
        with uproot.recreate(origin.directory / name) as file:
            file.mktree("t", {"x": "int32"}).extend({"x": np.full(100, value, "int32")})

    for name, value in zip(names, [5, 5, old, 5], strict=True):
        write(name, value)
    frame = cluster.RDataFrame("t", list(map(origin.url, names)))
    assert frame.Sum("x").GetValue() == 1500 + 100 * old
    write(names[2], 1)
    assert frame.Define("share", "10 / x").Sum("share").GetValue() == 1600
    assert (cluster.last_run.reuse.from_skims, cluster.last_run.loops.generated, cluster.last_run.entries) == (
        3,
        4,
        400,
    )


def test_old_results_make_room_for_new_ones(cluster, origin, write_events, stored):
    frame, before = cluster.RDataFrame("t", origin.url(write_events())), set(stored("results"))
    for bins in range(1, 111):
        assert frame.Histo1D(("", "", bins, 0, 1), "y").GetEntries() == 400
    assert len(set(stored("results")) - before) == 60
    for bins, expected in [(51, 1), (110, 1), (50, 0)]:
        assert frame.Histo1D(("", "", bins, 0, 1), "y").GetNbinsX() == bins
        assert cluster.last_run.reuse.from_results == expected


def test_reuse_can_be_switched_off_and_the_store_cleared(cluster, origin, write_events, monkeypatch):
    url = origin.url(write_events())

    def run(**options):
        spectrum(cluster.RDataFrame("t", url, **options))
        return counts(cluster.last_run)

    assert run(reuse=False) == (0, 0, 0)
    assert cluster.last_run.reuse.notes == ("Reuse is off.",)
    assert [run(), run(), run(reuse=False)] == [(0, 0, 1), (1, 0, 0), (0, 0, 0)]
    with monkeypatch.context() as patch:
        patch.setenv("HEPDECK_REUSE", "off")
        assert run() == (0, 0, 0)
        patch.setenv("HEPDECK_REUSE", "no")
        with pytest.raises(hepdeck.Error, match="'on' or 'off'"):
            run()

    assert [file.kind for file in cluster.cache.reuse.evict(url)] == ["reuse"]
    assert run() == (0, 0, 1)


def test_a_run_names_the_function_that_stands_in_the_way(cluster, origin, write_events):
    frame = cluster.RDataFrame("t", origin.url(write_events()))
    frame.Define("j", "y * getppid()").Sum("j").GetValue()
    (note,) = cluster.last_run.reuse.notes
    assert "getppid is not known to be pure" in note
    assert "hepdeck.pure" in note


def test_a_flipped_bit_in_any_stored_item_is_noticed(cluster, origin, write_events, stored):
    before = {*stored("column"), *stored("results")}
    url = origin.url(write_events())
    right = spectrum(cluster.RDataFrame("t", url))
    for path in {*stored("column"), *stored("results")} - before:
        content = bytearray(path.read_bytes())
        content[0] ^= 1
        path.write_bytes(content)
    assert spectrum(cluster.RDataFrame("t", url)) == right
    assert counts(cluster.last_run) == (0, 0, 1)
    assert "damaged" in cluster.last_run.reuse.notes[0]


def test_a_column_that_cannot_be_written_costs_no_result(root, cluster, origin, write_events):
    name = write_events()
    cluster.wait()
    spectrum(cluster.RDataFrame("t", [origin.url(write_events()) for _ in range(8)]))  # which renews stale runners
    supervisor = ClusterDirectory(cluster.name).read().supervisor()
    family = [each for each in supervisor.children(recursive=True) if "hepdeck_engine.runner_parent" in each.cmdline()]
    runners = [each for each in family if each.parent() in family]
    for runner in runners:
        runner.rlimit(psutil.RLIMIT_FSIZE, (1000, psutil.RLIM_INFINITY))
    try:
        found = spectrum(cluster.RDataFrame("t", str(origin.directory / name)))
    finally:
        for runner in filter(psutil.Process.is_running, runners):
            runner.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    assert found == spectrum(root.RDataFrame("t", str(origin.directory / name)))
    assert "Cannot keep results and columns" in cluster.last_run.reuse.notes[0]


@pytest.mark.parametrize("is_disk_first", [True, False])
def test_a_file_may_be_read_from_its_disk_and_its_server_in_turn(cluster, origin, relay, write_file, is_disk_first):
    name = write_file()
    locations = [str(origin.directory / name), relay.url(name)]
    for location in (locations if is_disk_first else locations[::-1]) * 2:
        assert cluster.RDataFrame("t", location).Filter("rdfentry_ >= 10").Count().GetValue() == 90
    assert cluster.last_run.reuse.from_results == 1
