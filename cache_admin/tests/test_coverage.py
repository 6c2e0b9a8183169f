import numpy as np
import pytest
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_cache import columns, coverage, locations
from hepdeck_cache.columns import Column, Extent, TreeLayout
from hepdeck_model.errors import InputError

spans = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=8)


def points(ranges):
    return {point for start, stop in ranges for point in range(start, stop)}


@settings(derandomize=True, database=None)
@given(spans, spans)
def test_ranges_behave_as_sets_of_bytes(first, second):
    merged = coverage.union(first)
    assert points(merged) == points(first)
    assert all(before[1] < after[0] for before, after in zip(merged, merged[1:], strict=False))  # noqa: RUF007
    assert coverage.overlap(merged, coverage.union(second)) == len(points(first) & points(second))


@pytest.mark.parametrize(
    ("cached", "entries", "size"),
    [
        ([], [], 0),
        ([(100, 200)], [(0, 10)], 100),
        ([(100, 299), (400, 500)], [(0, 10), (20, 30)], 299),
        ([(200, 300), (900, 950)], [(10, 20), (30, 35)], 100),
        ([(0, 1000)], [(0, 35)], 300),
    ],
)
def test_entries_count_as_cached_only_with_their_whole_basket(cached, entries, size):
    column = Column("x", "int", (Extent(100, 200, 0, 10), Extent(200, 300, 10, 20), Extent(400, 500, 20, 30)))
    # The last five entries lie in the tree's own record.
    layout = TreeLayout("t", False, 35, 1000, (column,), Extent(900, 950, 0, 35))
    found = coverage.cached_column(layout, column, cached)
    assert (found.entries, found.bytes_cached, found.bytes) == (entries, size, 300)


@pytest.mark.parametrize(
    ("name", "column", "length"),
    [
        ("uproot-HZZ.root", "Jet_Px", "NJet"),
        ("Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0.root", "Muon_pt", "nMuon"),
    ],
)
def test_a_collection_needs_its_lengths_and_no_other_column(test_data, name, column, length):
    layout = columns.read_layout(str(test_data / name))
    needed = coverage.needed(layout, layout.choose([column]))
    whole = {each.name for each in layout.columns if coverage.cached_column(layout, each, needed).share == 1}
    assert {name for name in whole if "." not in name} == {column, length}


def test_what_cannot_be_mapped_is_named(origin, tmp_path):
    with uproot.recreate(tmp_path / "two:trees.root") as file:
        for name in ("a", "b"):
            file.mktree(name, {"pt": "f4"}).extend({"pt": np.ones(3)})
    (tmp_path / "text.root").write_text("No ROOT file.\n" * 100)
    for url, tree, message in [
        (tmp_path / "two:trees.root", None, "several trees, so name one. It has: a, b"),
        (tmp_path / "two:trees.root", "c", "no tree 'c'"),
        (tmp_path / "text.root", None, "text.root: not a ROOT file"),
        (origin.url("absent.root?authz=hush"), None, "absent.root: there is no such file"),
    ]:
        with pytest.raises(InputError, match=message):
            columns.read_layout(str(url), tree)
    with pytest.raises(InputError, match=r"no column 'ptt'\. Did you mean 'pt'"):
        columns.read_layout(str(tmp_path / "two:trees.root"), "a").choose(["p*", "ptt"])


def test_an_empty_or_truncated_file_is_called_so(origin, test_data):
    whole = (test_data / "uproot-HZZ.root").read_bytes()
    for length, message in [
        (0, "the file is empty"),
        (10, "truncated, and has only 10 bytes"),
        (100_000, "truncated, and has only 100,000 of its 217,945 bytes"),
        (len(whole) - 1, "truncated"),
    ]:
        (path := origin.directory / f"cut{length}.root").write_bytes(whole[:length])
        for url in (str(path), origin.url(path.name)):
            with pytest.raises(InputError, match=message):
                columns.tree_names(url)


def test_columns_within_the_trees_own_record_have_their_share_of_it(test_data):
    layout = columns.read_layout(str(test_data / "nanoAOD_2015_CMS_Open_Data_ttbar.root"))
    record = layout.record.stop - layout.record.start
    assert record / 3 < sum(column.size for column in layout.columns) < record
    (jets,) = layout.choose(["Jet_pt"])
    assert jets.size > 0
    assert [coverage.cached_column(layout, jets, cached).share for cached in ([], [layout.record[:2]])] == [0, 1]


def test_wildcards_expand_alike_on_disk_and_at_an_origin(origin):
    for name in ("glob/a/1.root", "glob/a/2.txt", "glob/b c/1.root", "glob/3.root"):
        (origin.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (origin.directory / name).touch()
    for place in (origin.url, lambda name: str(origin.directory / name)):
        assert locations.expand([place("glob/*/*.root")]) == [place("glob/a/1.root"), place("glob/b c/1.root")]
        with pytest.raises(InputError, match="No file matches"):
            locations.expand([place("glob/*.none")])
        with pytest.raises(InputError, match="Cannot list"):
            locations.expand([place("absent/*.root")])
