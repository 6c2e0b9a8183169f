"""Datasets whose entries are paired, picked or labelled. x runs from 0 to 299 over three files."""

import json

import pytest

import hepdeck

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]


@pytest.fixture
def from_spec(cluster, tmp_path):
    def make(samples, npartitions=6, **rest):
        described = {
            name: {"trees": ["t"], "files": files, "metadata": {"weight": weight}}
            for name, (files, weight) in samples.items()
        }
        # As a Windows editor saves it.
        text = json.dumps({"samples": described, **rest}, indent=2, ensure_ascii=False)
        (tmp_path / "spec.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        frame = cluster.FromSpec(tmp_path / "spec.json", npartitions=npartitions)
        return frame.DefinePerSample("weight", 'rdfsampleinfo_.GetD("weight")')

    return make


def chain_of(root, urls):
    chain = root.TChain("t")
    for url in urls:
        chain.Add(url)
    return chain


def test_samples_carry_their_names_and_metadata(from_spec, urls):
    frame = from_spec({"data": (urls[:2], 1.0), "signal é": (urls[2:], 10.0)})
    frame = frame.DefinePerSample("signal", 'rdfsampleinfo_.GetSampleName() == "signal é"')
    results = frame.Count(), frame.Sum("weight"), frame.Filter("signal").Min("x")
    assert [result.GetValue() for result in results] == [300, 1200, 200]


@pytest.mark.parametrize("npartitions", [1, 4])
def test_one_file_in_two_samples_counts_in_both(from_spec, tree_urls, npartitions):
    frame = from_spec({"a": (tree_urls[:1], 1.0), "b": (tree_urls[:1], 10.0)}, npartitions)
    count, weights = frame.Count(), frame.Sum("weight")
    assert (count.GetValue(), weights.GetValue()) == (200, 1100)


@pytest.mark.parametrize("span", [(0, 50), (10, 50), (90, 210), (250, 999), (120, 120)])
def test_the_range_of_a_specification_counts_through_all_files(from_spec, urls, span):
    columns = from_spec({"all": (urls, 1.0)}, range=span).AsNumpy(["x", "rdfentry_"])
    assert columns["x"].tolist() == columns["rdfentry_"].tolist() == list(range(300))[slice(*span)]


@pytest.mark.parametrize("sizes", [(100, 100, 100), (300,), (40, 0, 160, 70, 50)], ids=str)
def test_friends_stay_in_step_however_their_files_are_split(root, cluster, write_file, relay, tree_urls, sizes):
    starts = [1000 + sum(sizes[:index]) for index in range(len(sizes))]
    friend = chain_of(root, [relay.url(write_file(start, size)) for start, size in zip(starts, sizes, strict=True)])
    chain = chain_of(root, tree_urls)
    chain.AddFriend(friend, "other")

    columns = cluster.RDataFrame(chain, npartitions=6).AsNumpy(["x", "other.x", "rdfentry_"])

    assert columns["x"].tolist() == columns["rdfentry_"].tolist() == list(range(300))
    assert columns["other.x"].tolist() == list(range(1000, 1300))


def test_friends_in_a_specification_and_one_that_is_too_short(from_spec, tree_urls):
    def with_friend(files):
        frame = from_spec({"all": (tree_urls, 1.0)}, friends={"other": {"trees": ["t"], "files": files}})
        return frame.Filter("other.x == (x + 100) % 300").Count().GetValue()

    assert with_friend([*tree_urls[1:], tree_urls[0]]) == 300
    with pytest.raises(hepdeck.Error, match="friend 'other' has 200 entries, fewer than the dataset's 300"):
        with_friend(tree_urls[:2])


def test_a_friend_that_the_file_names_stays_in_step_beside_an_added_one(root, cluster, from_spec, write_file, origin):
    main, stored, added = (str(origin.directory / write_file(first)) for first in (0, 1000, 2000))
    with root.TFile.Open(main, "UPDATE") as file:
        file["t"].AddFriend("stored=t", stored)
        file["t"].Write()

    def beside(friend):
        return from_spec({"all": ([main], 1.0)}, friends={"added": {"trees": ["t"], "files": [friend]}})

    assert cluster.RDataFrame("t", main, npartitions=3).Filter("stored.x == x + 1000").Count().GetValue() == 100
    assert beside(added).Filter("stored.x == x + 1000 && added.x == x + 2000").Count().GetValue() == 100
    with pytest.raises(hepdeck.Error, match=r"absent\.root"):
        beside(str(origin.directory / "absent.root"))


def test_only_the_entries_of_an_entry_list_are_read(root, cluster, tree_urls):
    chain, entries = chain_of(root, tree_urls), root.TEntryList()
    root.SetOwnership(entries, False)  # the chain looks at it when it is destroyed
    chosen = [3, 4, 24, 25, 99, 200, 201, 260, 298, 299]
    for entry in chosen:
        entries.Enter(entry, chain)
    chain.SetEntryList(entries)

    frame = cluster.RDataFrame(chain, npartitions=9)

    assert frame.AsNumpy(["x"])["x"].tolist() == chosen
    assert cluster.last_run.entries == 10


def test_a_specification_that_cannot_be_read_is_named(cluster, tmp_path):
    with pytest.raises(hepdeck.Error, match=r"spec\.json: there is no such file"):
        cluster.FromSpec(tmp_path / "spec.json")
    (tmp_path / "spec.json").write_text('{\n"samples": {,}}')
    with pytest.raises(hepdeck.Error, match=r"spec\.json: .*line 2"):
        cluster.FromSpec(tmp_path / "spec.json")
