"""Snapshot writes the file that local RDataFrame writes, and loses none of the user's."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import psutil
import pytest
import uproot

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.client.dask_execution import DaskExecution
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("reuse"),
    pytest.mark.filterwarnings("ignore:The default Snapshot output data format"),
]

FORMATS = ["kTTree", "kRNTuple"]


@pytest.fixture
def options(root):
    def make(output_format="kDefault", **settings):
        made = root.RDF.RSnapshotOptions()
        made.fOutputFormat = getattr(root.RDF.ESnapshotOutputFormat, output_format)
        for name, value in settings.items():
            setattr(made, name, value)
        return made

    return make


@pytest.fixture
def frame(cluster, tree_urls):
    """x = 0..299, in six chunks."""
    return cluster.RDataFrame("t", tree_urls, npartitions=6)


@pytest.fixture(params=["disk", "origin"])
def place(request, tmp_path, origin, relay):
    """An empty folder, and a function from a name in it to what the user types."""
    if request.param == "disk":
        return tmp_path, lambda name: str(tmp_path / name)
    (folder := origin.directory / tmp_path.name).mkdir()
    return folder, lambda name: relay.url(f"{folder.name}/{name}")


def rows(path, name="t"):
    with uproot.open(path) as file:
        return ak.to_list(file[name].arrays())


def xs(path, name="t"):
    return [row["x"] for row in rows(path, name)]


def layout(path, name="t"):
    with uproot.open(path) as file:
        return file.classname_of(name), [(key, file[name][key].typename) for key in file[name].keys()]  # noqa: SIM118


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def write_tree(path, **columns):
    with uproot.recreate(path) as file:
        file.mktree("t", {name: ak.Array(values).type.content for name, values in columns.items()}).extend(columns)
    return str(path)


def stalling(marker):
    """Return a filter that lets the first file through, and never ends in the second."""
    return f'if (x == 150) {{ gSystem->mkdir("{marker}"); while (gSystem) gSystem->Sleep(50); }} return true;'


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("cut", ["x % 3 && (x < 50 || x > 170)", "x > 260", "x < 0"])
def test_the_file_is_that_of_local_rdataframe(root, cluster, urls, tmp_path, options, output_format, cut):
    for name, head in (("local", root.RDataFrame("t", urls)), ("ours", cluster.RDataFrame("t", urls, npartitions=6))):
        chosen = head.Filter(cut).Define("v", "ROOT::RVecF(x / 20, y)").Define("s", "std::to_string(x * x)")
        chosen.Alias("also", "z").Snapshot("a/b/t", str(tmp_path / f"{name}.root"), "^[^z]", options(output_format))

    assert names(tmp_path) == ["local.root", "ours.root"]
    assert layout(tmp_path / "ours.root", "a/b/t") == layout(tmp_path / "local.root", "a/b/t")
    ours, local = (root.RDataFrame("a/b/t", str(tmp_path / name)) for name in ("ours.root", "local.root"))
    with uproot.open(tmp_path / "ours.root") as file, uproot.open(tmp_path / "local.root") as expected:
        assert (file.keys(), file.file.compression) == (expected.keys(), expected.file.compression)
        assert file["a/b/t"].num_entries == expected["a/b/t"].num_entries
    if cut != "x < 0":
        for column, values in local.AsNumpy().items():
            found = ours.AsNumpy([column])[column]
            assert [np.asarray(each).tolist() for each in found] == [np.asarray(each).tolist() for each in values]


@pytest.mark.parametrize(
    ("file", "name", "output_format"),
    [
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "Events", "kTTree"),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "Events", "kRNTuple"),
        ("uproot-HZZ-objects.root", "events", "kTTree"),
        ("Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0.root", "Events", "kRNTuple"),
    ],
)
def test_public_files_are_copied_as_locally(root, cluster, test_data, tmp_path, options, file, name, output_format):
    files, found = [str(test_data / file)] * 2, []
    for side, head in (("local", root.RDataFrame(name, files)), ("ours", cluster.RDataFrame(name, files))):
        head.Snapshot("t", str(tmp_path / side), "n?(Muon|muoniso|MET).*", options(output_format))
        found.append((layout(tmp_path / side), repr(rows(tmp_path / side))))  # repr, since NaN differs from itself
    assert found[0] == found[1]


def test_arrays_that_grow_from_file_to_file_keep_their_values(root, cluster, tmp_path):
    lists = [[[0.5] * length, []] for length in (1, 40, 3, 900)]
    files = [write_tree(tmp_path / f"in{index}.root", v=ak.Array(each)) for index, each in enumerate(lists)]

    back = cluster.RDataFrame("t", files).Snapshot("t", tmp_path / "out.root", ["v"])

    assert [row["v"] for row in rows(tmp_path / "out.root")] == [row for each in lists for row in each]
    assert back.Sum("v").GetValue() == root.RDataFrame("t", str(tmp_path / "out.root")).Sum("v").GetValue() == 472


@pytest.mark.parametrize("output_format", FORMATS)
def test_keywords_and_compression_are_those_of_root(root, frame, tree_urls, tmp_path, options, output_format):
    lzma = root.RCompressionSetting.EAlgorithm.kLZMA
    settings = options(output_format, fCompressionAlgorithm=lzma, fCompressionLevel=3)
    for name, head in (("local", root.RDataFrame("t", tree_urls)), ("ours", frame)):
        head.Snapshot(treename="t", filename=str(tmp_path / f"{name}.root"), columnList=["x"], options=settings)
    frame.Snapshot("t", tmp_path / "regexp.root", columnNameRegexp="[xz]")

    assert rows(tmp_path / "ours.root") == rows(tmp_path / "local.root")
    with uproot.open(tmp_path / "ours.root") as file, uproot.open(tmp_path / "local.root") as expected:
        assert file.file.compression == expected.file.compression
    assert (tmp_path / "ours.root").read_bytes().count(b"\xfd7zXZ") >= 6  # LZMA's mark, in each chunk's output
    assert list(rows(tmp_path / "regexp.root")[0]) == ["x", "z"]


def test_lazy_snapshots_share_one_run_with_other_results(root, cluster, frame, tmp_path, options, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain_sum = frame.Sum("y").GetValue()
    lazy = options(fLazy=True)
    low = frame.Filter("x < 100").Snapshot("low", "both.root", ["x"], lazy)
    lazy.fMode = "update"
    high = frame.Filter("x >= 280").Snapshot("high", "both.root", ["x"], options=lazy)
    toys = cluster.RDataFrame(40).Define("x", "int(rdfentry_)").Snapshot("t", "toys.root", "", lazy)
    total, other = frame.Sum("y"), cluster.RDataFrame(100).Count()
    assert names(tmp_path) == []

    root.RDF.RunGraphs([low, toys, other])

    assert (high.IsReady(), total.IsReady(), total.GetValue(), other.GetValue()) == (True, True, plain_sum, 100)
    assert (xs("both.root", "low"), xs("both.root", "high")) == (list(range(100)), list(range(280, 300)))
    assert xs("toys.root") == list(range(40))
    assert high.GetValue().Count().GetValue() == 20


@pytest.mark.parametrize("parts", [False, True])
def test_files_with_names_like_the_outputs_are_left_alone(frame, place, parts):
    folder, where = place
    for name in ("mc_410470_001.root", "mc_00000_000.root", "mc.root.partial", "part_00000.root", "manifest.json"):
        (folder / name).write_text(name)
    before = contents(folder)

    for _ in range(2):
        assert frame.Snapshot("t", where("mc.root"), parts=parts).Count().GetValue() == 300

    assert names(folder) == sorted([*before, "mc.root"])
    assert contents(folder).items() >= before.items()


@pytest.mark.parametrize("old", ["a tree", "an RNTuple", "text"])
def test_an_old_file_is_replaced(cluster, frame, place, options, old):
    folder, where = place
    if old == "text":
        (folder / "out.root").write_text("old")
    else:
        earlier = frame.Snapshot("t", where("out.root"), "", options("kTTree" if old == "a tree" else "kRNTuple"))
        assert earlier.Count().GetValue() == 300

    back = frame.Filter("x >= 150").Snapshot("t", where("out.root"))

    assert xs(folder / "out.root") == back.AsNumpy(["x"])["x"].tolist() == list(range(150, 300))
    assert cluster.RDataFrame("t", where("out.root")).Count().GetValue() == 150
    assert names(folder) == ["out.root"]


@pytest.mark.parametrize("parts", [False, True])
def test_an_origin_serves_the_new_output_while_a_reader_has_the_old_one_open(root, frame, origin, tmp_path, parts):
    folder = origin.directory / tmp_path.name
    frame.Snapshot("t", origin.url(f"{folder.name}/new/out"), parts=parts)
    old = next(folder.rglob("part_00000*" if parts else "out"))

    with root.TFile.Open(origin.url(str(old.relative_to(origin.directory)))):
        back = frame.Filter("x < 5").Snapshot("t", origin.url(f"{folder.name}/new/out"), parts=parts)
        assert back.Count().GetValue() == 5


@pytest.mark.parametrize("output_format", FORMATS)
def test_update_keeps_the_rest_of_the_file(frame, place, options, output_format):
    folder, where = place
    with uproot.recreate(folder / "out.root") as file:
        file["note"], file["d/note"] = "kept", "kept too"
    update = options(output_format, fMode="UPDATE")
    frame.Snapshot("d/t", where("out.root"), ["x"], update)
    before = contents(folder)

    with pytest.raises(hepdeck.Error, match="fOverwriteIfExists"):
        frame.Snapshot("d/t", where("out.root"), ["x"], update)
    with pytest.raises(hepdeck.Error, match="mode is NEW"):
        frame.Snapshot("d/t", where("out.root"), ["x"], options(fMode="CREATE"))
    assert contents(folder) == before
    update.fOverwriteIfExists = True
    back = frame.Filter("x < 7").Snapshot("d/t", where("out.root"), ["x"], update)
    back.Redefine("x", "-x").Snapshot("friend", where("out.root"), ["x"], update)
    with pytest.raises(hepdeck.Error, match="which it reads"):
        back.Snapshot("d/t", where("out.root"), ["x"], update)

    with uproot.open(folder / "out.root") as file:
        assert (file["note"], file["d/note"]) == ("kept", "kept too")
        assert sorted(file.keys(cycle=False)) == ["d", "d/note", "d/t", "friend", "note"]
    assert xs(folder / "out.root", "d/t") == [-x for x in xs(folder / "out.root", "friend")] == list(range(7))
    assert names(folder) == ["out.root"]


KERNEL = """
import os, signal, sys
import hepdeck
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_engine.rdf.kernel.snapshot.single_file import SnapshotFile

out, cut, *urls = sys.argv[1:]
SnapshotFile.prepare = lambda _: os.kill(os.getpid(), signal.SIGKILL)
hepdeck.connect("shared").RDataFrame("t", urls).Filter(cut).Snapshot("t", out)
"""


@pytest.mark.parametrize("moment", ["while chunks run", "before the rename"])
def test_a_killed_kernel_leaves_the_old_file(cluster, tree_urls, tmp_path, moment):
    (folder := tmp_path / "out").mkdir()
    (folder / "out.root").write_text("old")
    cut = stalling(tmp_path / "stalled") if moment == "while chunks run" else "true"
    with subprocess.Popen([sys.executable, "-c", KERNEL, folder / "out.root", cut, *tree_urls]) as kernel:
        if moment == "while chunks run":
            until(lambda: (tmp_path / "stalled").exists() or kernel.poll(), 120)
            kernel.kill()

    assert kernel.returncode == -9
    assert [name for name in names(folder) if moment == "while chunks run" or name[0] != "."] == ["out.root"]
    assert (folder / "out.root").read_text() == "old"
    assert cluster.RDataFrame(4).Count().GetValue() == 4


@pytest.mark.parametrize("parts", [False, True])
def test_a_failed_or_cancelled_run_changes_nothing(cluster, frame, place, tmp_path_factory, parts):
    folder, where = place
    frame.Filter("x < 5").Snapshot("t", where("old"), parts=parts)
    before, marker = contents(folder), tmp_path_factory.mktemp("marker") / "stalled"
    failing = frame.Filter('if (x == 299) throw std::range_error("no muon"); return true;')

    def cancel():
        until(marker.exists)
        run = Telemetry(cluster.name).runs()[0]
        blocking(clusters.cancel(cluster.name, run.id))

    with pytest.raises(hepdeck.Error, match="no muon"):
        failing.Snapshot("t", where("new"), parts=parts)
    with ThreadPoolExecutor() as pool:
        pool.submit(cancel)
        with pytest.raises(hepdeck.Error, match="cancelled"):
            frame.Filter(stalling(marker)).Snapshot("t", where("old"), parts=parts)

    assert [name for name in names(folder) if name[0] != "."] == ["old"]
    assert contents(folder).items() >= before.items()


def test_a_run_can_be_cancelled_while_the_kernel_writes(cluster, frame, tmp_path, monkeypatch):
    from hepdeck_engine.rdf.kernel.snapshot.single_file import SnapshotFile

    def cancel(_):
        run = Telemetry(cluster.name).runs()[0]
        assert run.waiting_for == f"Writing {tmp_path}/out.root."
        blocking(clusters.cancel(cluster.name, run.id))

    monkeypatch.setattr(SnapshotFile, "prepare", cancel)
    with pytest.raises(hepdeck.Error, match="cancelled"):
        frame.Snapshot("t", tmp_path / "out.root")
    assert (cluster.last_run.state, [name for name in names(tmp_path) if "pieces" not in name]) == ("cancelled", [])


def test_a_failed_snapshot_is_not_written_by_a_later_run(frame, tmp_path):
    count = frame.Count()
    once = f'if (x == 0 && gSystem->mkdir("{tmp_path}/failed") == 0) throw std::range_error("once"); return true;'
    with pytest.raises(hepdeck.Error, match="once") as kept_traceback:
        frame.Filter(once).Snapshot("t", tmp_path / "out.root")

    assert count.GetValue() == 300
    assert kept_traceback.traceback
    assert names(tmp_path) == ["failed"]


def test_a_full_disk_is_named_and_keeps_the_old_file(cluster, small_disk):
    (small_disk / "out.root").write_text("old")
    for entries in (5_000_000, 9_000_000):  # too much for the joined file, and too much for the chunks' outputs
        noise = cluster.RDataFrame(entries).Define(
            "noise", "gRandom->Integer(-1u) * (1ull << 32) + gRandom->Integer(-1u)"
        )
        with pytest.raises(hepdeck.Error, match=r"(?s)cannot write .*out\.root.*No space left"):
            noise.Snapshot("t", small_disk / "out.root")
        assert contents(small_disk) == {"out.root": b"old"}


@pytest.mark.parametrize(("output_format", "cut"), [("kTTree", "true"), ("kTTree", "x > 1"), ("kRNTuple", "true")])
def test_the_first_file_decides_the_columns(root, cluster, tmp_path, options, output_format, cut):
    files = [
        write_tree(tmp_path / "first.root", x=[0, 1], y=[0.5, 1.5]),
        write_tree(tmp_path / "more.root", extra=ak.Array([[7], [8, 9]]), y=[2.5, 3.5], x=[2, 3]),
    ]
    for name, head in (("local", root.RDataFrame("t", files)), ("ours", cluster.RDataFrame("t", files))):
        head.Filter(cut).Snapshot("t", str(tmp_path / f"{name}.root"), "", options(output_format))

    assert rows(tmp_path / "ours.root") == rows(tmp_path / "local.root")
    assert rows(tmp_path / "ours.root")[-1] == {"x": 3, "y": 3.5}


@pytest.mark.parametrize(
    ("second", "settings", "complaint"),
    [
        ({"x": [2]}, {}, r"second\.root lacks the column 'y'"),
        ({"x": [2]}, {"columnList": ["x", "y"]}, r"(?s)second\.root.*\by\b"),
        ({"x": [2], "y": np.array([2], np.float32)}, {}, r"'y' is Double_t in .*, but Float_t in .*second\.root"),
        ({"x": [2], "y": ak.Array([[2.5]])}, {}, r"'y' is Double_t in .*, but Double_t\[ny\] in .*second\.root"),
        ({"x": [2], "y": [2.5], "z": [1]}, {"parts": True}, r"second\.root has the column 'z'"),
    ],
)
@pytest.mark.parametrize("on_bad_file", ["raise", "skip"])
def test_a_file_that_does_not_fit_is_named(cluster, tmp_path, second, settings, complaint, on_bad_file):
    files = [write_tree(tmp_path / "first.root", x=[1], y=[1.5]), write_tree(tmp_path / "second.root", **second)]
    with pytest.raises(hepdeck.Error, match=complaint):
        cluster.RDataFrame("t", files, on_bad_file=on_bad_file).Snapshot("t", tmp_path / "out.root", **settings)
    assert names(tmp_path) == ["first.root", "second.root"]


def test_an_rntuple_names_an_extra_column_where_the_first_file_gives_no_entry(cluster, tmp_path, options):
    files = [write_tree(tmp_path / "first.root", x=[1]), write_tree(tmp_path / "second.root", x=[2], z=[3])]
    with pytest.raises(hepdeck.Error, match=r"second\.root has the column 'z'"):
        cluster.RDataFrame("t", files).Filter("x > 1").Snapshot("t", tmp_path / "out.root", "", options("kRNTuple"))
    assert names(tmp_path) == ["first.root", "second.root"]


@pytest.mark.parametrize("parts", [False, True])
def test_a_skipped_file_leaves_no_entry(cluster, origin, write_file, tree_urls, tmp_path, parts):
    corrupt = origin.directory / write_file(1000, 20_000, cluster=5000)
    content = bytearray(corrupt.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 5000] = bytes(5000)
    corrupt.write_bytes(content)
    files = [origin.url("absent.root"), tree_urls[0], origin.url(corrupt.name), *tree_urls[1:]]

    frame = cluster.RDataFrame("t", files, npartitions=20, on_bad_file="skip")
    back = frame.Snapshot("t", tmp_path / "out", parts=parts)

    assert len(cluster.last_run.skipped) == 2
    assert back.AsNumpy(["x"])["x"].tolist() == list(range(300))
    assert len(contents(tmp_path)) == (14 if parts else 1)


def test_chunks_that_are_tried_again_are_written_once(cluster, origin, write_file, tmp_path):
    files = [write_file(first, 50_000, cluster=10_000) for first in range(0, 200_000, 50_000)]
    telemetry = Telemetry(cluster.name)
    with Relay(origin) as link, ThreadPoolExecutor() as pool:
        frame = cluster.RDataFrame("t", [origin.url(files[0]), *map(link.url, files[1:])])
        link.stop_after(1_000_000)

        def restore():
            until(lambda: any(task.error for task in telemetry.tasks()))
            link.start()

        pool.submit(restore)
        frame.Snapshot("t", tmp_path / "out.root")

    assert cluster.last_run.retries > 0
    assert xs(tmp_path / "out.root") == list(range(200_000))


def test_a_result_that_is_lost_before_the_kernel_has_it_is_computed_again(tree_urls, tmp_path, monkeypatch):
    fetch, killed = DaskExecution.fetch, []

    def fetch_after_loss(execution, task_id):
        if task_id == "chunk-0.1.0" and not killed:
            killed.extend(own.client.run(os.getpid).values())
            psutil.Process(killed[0]).kill()
            until(lambda: execution._futures[task_id].status != "finished")
        return fetch(execution, task_id)

    monkeypatch.setattr(DaskExecution, "fetch", fetch_after_loss)
    with hepdeck.start("local", name="losing", workers=1, cache=tmp_path / "cache") as own:
        own.RDataFrame("t", tree_urls).Snapshot("t", tmp_path / "out.root")

    assert killed
    assert xs(tmp_path / "out.root") == list(range(300))


def test_neither_the_cluster_nor_the_kernel_holds_the_whole_output(root, cluster, tmp_path, options):
    chunks, kernel = 64, psutil.Process()
    plain = options(fCompressionAlgorithm=root.RCompressionSetting.EAlgorithm.kZLIB, fCompressionLevel=0)
    wide = cluster.RDataFrame(chunks * 1000, npartitions=chunks).Define("v", "ROOT::RVecD(1000, rdfentry_)")
    cluster.RDataFrame(1).Define("v", "ROOT::RVecD(1)").Snapshot("t", tmp_path / "out.root")
    held, resident, before = [], [], kernel.memory_info().rss

    def watch():
        while not written.done():
            held.append(sum(map(len, cluster.client.has_what().values())))
            resident.append(kernel.memory_info().rss)

    with ThreadPoolExecutor() as pool:
        written = pool.submit(until, lambda: (tmp_path / "out.root").stat().st_size > 5e8, 200)
        sampling = pool.submit(watch)
        wide.Snapshot("t", tmp_path / "out.root", ["v"], plain)
    sampling.result()

    assert 0 < max(held) <= 12
    assert max(resident) - before < 2.5e8
    (tmp_path / "out.root").unlink()


def test_a_snapshot_of_many_bytes_has_smaller_chunks(cluster, write_file, origin, ntuple, tmp_path, monkeypatch):
    source = origin.directory / write_file(entries=20_000, ntuple=ntuple, cluster=1000)
    monkeypatch.setattr("hepdeck_engine.rdf.kernel.snapshot.chunk_size.BYTES_PER_CHUNK", source.stat().st_size // 2)
    frame, chunks = cluster.RDataFrame("t", str(source)), []
    for columns in (["x"], ""):
        total = frame.Sum("x")
        frame.Snapshot("t", tmp_path / "out.root", columns)
        chunks.append(cluster.last_run.chunks)
        assert (xs(tmp_path / "out.root"), total.GetValue()) == (list(range(20_000)), sum(range(20_000)))
    assert chunks[0] == 1 < chunks[1]


def test_parts_replace_only_what_their_manifest_proves(cluster, frame, place):
    folder, where = place
    back = frame.Snapshot("t", where("skim"), ["x"], parts=True)
    manifest = json.loads((folder / "skim/manifest.json").read_text())
    assert [part["file"] for part in manifest["parts"]] == names(folder / "skim")[1:]
    assert [part["entries"] for part in manifest["parts"]] == [50] * 6
    assert back.AsNumpy()["x"].tolist() == list(range(300))
    with pytest.raises(hepdeck.Error, match="which it reads"):
        back.Snapshot("t", where("skim"), parts=True)

    frame.Filter("x > 220").Snapshot("t", where("skim"), ["x"], parts=True)

    assert names(folder) == ["skim"]
    assert [name[:10] for name in names(folder / "skim")] == ["manifest.j", "part_00000", "part_00001"]
    assert cluster.RDataFrame("t", where("skim/*.root")).AsNumpy()["x"].tolist() == list(range(221, 300))


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("parts", [False, True])
def test_an_output_without_entries_can_be_read(frame, tmp_path, options, output_format, parts):
    back = frame.Filter("x < 0").Snapshot("t", tmp_path / "none", "", options(output_format), parts=parts)
    assert (back.Count().GetValue(), back.Sum("x").GetValue()) == (0, 0)


@pytest.mark.parametrize("written", ["a name like a part's", "over a part", "over the manifest"])
def test_a_folder_with_a_file_of_the_users_is_left_alone(frame, place, written):
    folder, where = place
    frame.Snapshot("t", where("skim"), ["x"], parts=True)
    part = names(folder / "skim")[2]
    name = {"over a part": part, "over the manifest": "manifest.json"}.get(written, part.replace("00001", "00006", 1))
    size = (folder / "skim" / part).stat().st_size
    (folder / "skim" / name).write_bytes(b"{}".ljust(size))
    before = contents(folder)

    with pytest.raises(hepdeck.Error, match=f"holds {name}, which no Snapshot wrote"):
        frame.Snapshot("t", where("skim"), parts=True)
    assert contents(folder) == before


def test_parts_need_a_folder_that_the_workers_see(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "hepdeck_engine.snapshot.parts.PartsFolder.begin", lambda *_, **__: None
    )  # as if on another host
    with pytest.raises(hepdeck.Error, match=r"does not see the kernel's .*shared filesystem"):
        frame.Snapshot("t", tmp_path / "skim", parts=True)
    assert names(tmp_path) == []


def test_mistakes_are_named_before_anything_runs(root, cluster, frame, tmp_path, options):
    source = write_tree(tmp_path / "in.root", x=[1])
    (tmp_path / "link.root").symlink_to(source)
    (tmp_path / "notes.txt").write_text("Not a ROOT file.\n" * 100)
    os.mkfifo(tmp_path / "pipe")
    out, local, before = str(tmp_path / "out.root"), cluster.RDataFrame("t", source), contents(tmp_path)
    last_run = cluster.last_run
    for complaint, args, kwargs in [
        ("which it reads", ("u", tmp_path / "link.root"), {}),
        ("which it reads", ("u", f"file://{tmp_path}/../{tmp_path.name}/in.root"), {}),
        ("no folder .*nowhere", ("t", tmp_path / "nowhere/out.root"), {}),
        ("it is a special file", ("t", tmp_path / "pipe"), {}),
        ("is a file, and parts=True writes a folder", ("t", tmp_path / "notes.txt"), {"parts": True}),
        ("cannot update .*notes.txt", ("t", tmp_path / "notes.txt", "", options(fMode="UPDATE")), {}),
        ("cannot UPDATE a folder", ("t", out, "", options(fMode="UPDATE")), {"parts": True}),
        ("fMode is one of", ("t", out, "", options(fMode="APPEND")), {}),
        ("fIncludeVariations", ("t", out, "", options(fIncludeVariations=True)), {}),
        ("that of a folder", ("t", f"{tmp_path}/new/"), {}),
        ("not to s3://", ("t", "s3://bucket/out.root"), {}),
        ("gives '\\*'", ("t", tmp_path / "out*.root"), {}),
        ("no argument 'columns'.*columnList", ("t", out), {"columns": ["x"]}),
        ("no column 'xx'", ("t", out, ["xx"]), {}),
        ("columns is empty", ("t", out, []), {}),
        ("columns are a list", ("t", out, options()), {}),
        ("missing .*filename", (out,), {}),
        ("cannot name its output", (out, "t"), {}),
    ]:
        with pytest.raises(hepdeck.Error, match=complaint):
            local.Snapshot(*args, **kwargs)
    with pytest.raises(hepdeck.Error, match="it is a folder"):
        frame.Snapshot("t", tmp_path)
    twice = [frame.Snapshot(name, out, "", options(fLazy=True)) for name in ("a", "b")]
    with pytest.raises(hepdeck.Error, match="Two Snapshots of one run"):
        twice[0].GetValue()
    assert (contents(tmp_path), cluster.last_run) == (before, last_run)

    with root.TFile(out, "RECREATE"), pytest.raises(hepdeck.Error, match="open for writing"):
        local.Snapshot("t", out)


def test_a_server_that_takes_no_writes_is_named_before_anything_runs(cluster, frame, tmp_path):
    last_run = cluster.last_run
    with Origin(tmp_path, writable=False) as server:
        for parts in (False, True):
            with pytest.raises(hepdeck.Error, match=r"cannot write root://.*out\.root"):
                frame.Snapshot("t", server.url("out.root"), parts=parts)
    assert cluster.last_run == last_run
