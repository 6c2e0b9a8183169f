"""The ways to name a dataset, and the ones that are refused because they would give a wrong answer."""

from dataclasses import replace

import pytest

import hepdeck
from hepdeck_testbed.catalogues.opendata import OpenDataPortal

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]


def test_tuples_paths_globs_and_lines_of_a_saved_list(cluster, write_file, origin, ntuple, monkeypatch):
    stem = f"set {ntuple}+é"
    names = [write_file(first, ntuple=ntuple, name=f"{stem}{first}.root") for first in (0, 100)]
    monkeypatch.chdir(origin.directory)
    saved_on_windows = f"\ufeff{origin.url(names[0])} \r\n\r\n{origin.url(names[1])}\r\n".splitlines(keepends=True)
    for files in (
        tuple(origin.directory / name for name in names),
        f"{stem}*.root",
        f"../{origin.directory.name[:-1]}?/{stem}[01]*.root",
        origin.url(f"{stem}*.root"),
        saved_on_windows,
    ):
        assert cluster.RDataFrame("t", files).AsNumpy(["x"])["x"].tolist() == list(range(200))


def sources(frame):
    return [(file.url, *file.replicas) for file in frame._headnode.opened.dataset.sources]


def test_an_inner_list_is_one_file_with_its_replicas(cluster, tree_urls):
    first, second, third = tree_urls
    copies = [f"{start}/{first.rpartition('/')[2]}" for start in ("davs://127.0.0.1:1", "https://[::1]:1")]
    frame = cluster.RDataFrame("t", [(first, f" {copies[0]}\n", first, copies[1]), [second], third])
    assert sources(frame) == [(first, *copies), (second,), (third,)]
    assert frame.Sum("x").GetValue() == 44850
    with pytest.raises(hepdeck.Error, match="Give different files in a flat list"):
        cluster.RDataFrame("t", [tree_urls])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([("/a.root", "root://host//*.root?authz=hush")], r"Item 1 .* wildcard, in root://host//\*\.root\. A list"),
        (["/a.root", ()], "Item 2 .* is empty"),
        ([("/a.root", ["/b.root"])], "something other than URLs"),
        ("opendata:7", r"hepdeck\.dataset\('opendata:7'\)"),
    ],
)
def test_what_is_no_file_with_replicas_is_refused(cluster, files, cause):
    with pytest.raises(hepdeck.Error, match=cause):
        cluster.RDataFrame("t", files)


def test_a_catalogues_dataset_needs_a_tree_and_brings_its_replicas(cluster, write_file, origin, monkeypatch, capsys):
    (origin.directory / "eos/opendata").mkdir(parents=True, exist_ok=True)
    names = [write_file(first, name=f"eos/opendata/{first}.root") for first in (0, 100, 200)]
    with OpenDataPortal() as portal:
        monkeypatch.setenv("HEPDECK_OPENDATA_URL", portal.url)
        portal.publish(1, [origin.url(names[0])])
        portal.publish(2, indices=[list(map(origin.url, names[1:]))])
        one, two = hepdeck.dataset("opendata:1", tree="t"), hepdeck.dataset("opendata:2")
    with pytest.raises(hepdeck.Error, match="opendata:2 comes with no tree"):
        cluster.RDataFrame([one, two])
    with pytest.raises(hepdeck.Error, match="only with other datasets"):
        cluster.RDataFrame("t", [one, origin.url(names[1])])
    frame = cluster.RDataFrame("t", [one, two])
    expected = [(origin.url(name), f"{portal.url}/{name}") for name in names]
    assert sources(frame) == expected
    assert sources(cluster.RDataFrame("t", replace(two, files=two.files[1:]))) == expected[2:]
    tagged = frame.DefinePerSample("is_two", 'rdfsampleinfo_.GetSampleName() == "opendata:2"')
    assert tagged.Filter("is_two").Sum("x").GetValue() == sum(range(100, 300))
    assert "both have" not in capsys.readouterr().err
    cluster.RDataFrame([one, replace(one, name="copy")])
    assert "'opendata:1' and 'copy' both have" in capsys.readouterr().err


def test_chains_trees_directories_and_default_columns(root, cluster, write_file, origin, tree_urls):
    chain = root.TChain("t")
    for url in tree_urls:
        chain.Add(url)
    assert cluster.RDataFrame(chain).Sum("x").GetValue() == 44850
    assert cluster.RDataFrame("t", tree_urls, ["x"]).Max().GetValue() == 299
    with root.TFile.Open(str(origin.directory / write_file())) as file:
        assert cluster.RDataFrame(file["t"]).Sum("x").GetValue() == 4950
        assert cluster.RDataFrame("t", file).Sum("x").GetValue() == 4950


def test_trees_that_workers_would_see_differently_stay_in_the_kernel(root, cluster, tree_urls, capsys):
    befriended, friend = (root.TChain("t") for _ in range(2))
    befriended.Add(tree_urls[1])
    for url in tree_urls:
        friend.Add(url)
    friend.BuildIndex("x")
    befriended.AddFriend(friend, "other")

    assert cluster.RDataFrame(befriended).Filter("other.y == y").Count().GetValue() == 100
    assert "runs in one piece, in the kernel: the friend 'other' has an index" in capsys.readouterr().err
    assert cluster.RDataFrame(root.TTree("t", "")).Count().GetValue() == 0
    assert "'t' is in memory" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((), "takes a name and files"),
        (("t",), "takes a name and files"),
        (("t", []), "list of files is empty"),
        (("t", [3]), "URLs or paths"),
        (("t", "/nowhere/*.root"), "Cannot list the directory /nowhere/"),
        (("t", "/*.nothing"), r"No file matches /\*\.nothing"),
        ((-1,), "-1 entries"),
    ],
)
def test_bad_arguments_are_explained(cluster, args, cause):
    with pytest.raises(hepdeck.Error, match=cause):
        cluster.RDataFrame(*args)
