"""Whole runs over http and mounted files, and through TFilePrefetch. x runs from 0 to 299 over three files."""

import json
import uuid

import pytest

import hepdeck

pytestmark = pytest.mark.slow


@pytest.fixture(params=["http", "mount"])
def locate(request, relay, origin):
    return relay.http_url if request.param == "http" else lambda name: str(origin.directory / name)


@pytest.fixture
def write_file(write_file, origin):
    """Write into the directory that the shared cluster takes for a slow mount."""
    (origin.directory / "mounted").mkdir(exist_ok=True)

    def write(*arguments, name=None, **options):
        return write_file(*arguments, name=name or f"mounted/{uuid.uuid4().hex}.root", **options)

    return write


def from_spec(cluster, tmp_path, files, **rest):
    sample = {"trees": ["t"], "files": files, "metadata": {"weight": 2.0}}
    (tmp_path / "spec.json").write_text(json.dumps({"samples": {"signal": sample}, **rest}))
    return cluster.FromSpec(tmp_path / "spec.json", npartitions=6)


def test_the_second_run_reads_only_the_cache_and_a_new_file_is_noticed(cluster, write_file, locate, ntuple):
    names = [write_file(first, 20_000, ntuple=ntuple, cluster=5000) for first in (0, 20_000)]

    def run():
        return cluster.RDataFrame("t", list(map(locate, names))).Sum("x").GetValue(), cluster.last_run

    (cold_sum, cold), (warm_sum, warm) = run(), run()
    assert cold_sum == warm_sum == sum(range(40_000))
    assert cold.bytes_from_origin > 10_000
    assert (warm.bytes_from_origin, warm.bytes_from_cache) == (0, cold.bytes_from_cache + cold.bytes_from_origin)
    write_file(0, 20_000, ntuple=ntuple, cluster=5000, name=names[1])
    assert run()[0] == 2 * sum(range(20_000))


def test_samples_are_named_as_by_local_root(root, cluster, write_file, locate, ntuple, tmp_path):
    files = [locate(write_file(first, ntuple=ntuple)) for first in (0, 100)]
    named = ("id", "std::hash<std::string>()(rdfsampleinfo_.AsString())")
    local = root.RDataFrame("t", files).DefinePerSample(*named).AsNumpy(["id"])["id"].tolist()

    assert cluster.RDataFrame("t", files).DefinePerSample(*named).AsNumpy(["id"])["id"].tolist() == local
    frame = from_spec(cluster, tmp_path, files).DefinePerSample(*named)
    frame = frame.DefinePerSample("w", 'rdfsampleinfo_.GetD("weight") * (rdfsampleinfo_.GetSampleName() == "signal")')
    columns = frame.AsNumpy(["id", "w"])
    assert (columns["id"].tolist(), columns["w"].sum(), cluster.last_run.hit_rate) == (local, 400, 1)


def test_friends_and_globs_are_cached(root, cluster, write_file, locate, request, tmp_path):
    stem = f"mounted/friends-{request.node.callspec.id}"
    for first in (0, 100):
        write_file(first, name=f"{stem}-{first:03}.root")
    friend = {"other": {"trees": ["t"], "files": [locate(write_file(1000, 200))]}}
    for _ in range(2):
        frame = from_spec(cluster, tmp_path, [locate(f"{stem}-*.root")], friends=friend)
        assert frame.Filter("other.x == x + 1000").Count().GetValue() == 200
    assert cluster.last_run.hit_rate == 1
    # Outside hepdeck's own opens, the kernel's ROOT is as it was.
    with root.TFile.Open(locate(f"{stem}-000.root")) as plain:
        assert plain.ClassName() in ("TFile", "TDavixFile")


def test_a_missing_file_is_named_and_may_be_skipped(cluster, write_file, locate):
    files = [locate(write_file()), locate("mounted/absent.root")]
    assert cluster.RDataFrame("t", files, on_bad_file="skip").Count().GetValue() == 100
    (skipped,) = cluster.last_run.skipped
    assert files[1] in skipped.cause
    assert "no such file" in skipped.cause or "does not exist" in skipped.cause


class TestPrefetch:
    ENTRIES = 200_000

    @pytest.fixture(scope="class")
    @staticmethod
    def prefetching(tmp_path_factory):
        with hepdeck.start(workers=1, cache=f"prefetch:{tmp_path_factory.mktemp('blocks')}/{{worker}}") as cluster:
            yield cluster

    def test_columns_files_and_states_whose_blocks_collide_give_right_sums(
        self, root, prefetching, write_file, relay, origin
    ):
        name = write_file(0, self.ENTRIES, cluster=self.ENTRIES)

        def run(expression, url=relay.url):
            local = root.RDataFrame("t", str(origin.directory / name)).Define("v", expression).Sum("v").GetValue()
            before = relay.bytes_from_origin
            total = prefetching.RDataFrame("t", url(name)).Define("v", expression).Sum("v").GetValue()
            assert total == pytest.approx(local, rel=1e-12)
            assert prefetching.last_run.bytes_from_origin <= relay.bytes_from_origin - before
            return prefetching.last_run, relay.bytes_from_origin - before

        for url in (relay.url, relay.http_url):
            (cold, _), (warm, sent) = run("x + y", url), run("x + y", url)
            assert (cold.bytes_from_cache, cold.cache_faults) == (0, 0)
            assert warm.bytes_from_cache + warm.bytes_from_origin == cold.bytes_from_origin > 1_000_000
            assert sent < 50_000
        run("x + y + z")
        write_file(5, self.ENTRIES, cluster=self.ENTRIES, name=name)
        assert run("x + y")[0].bytes_from_cache == 0

    def test_samples_with_friends_and_cuts_are_cached_and_rntuples_pass(self, prefetching, write_file, relay, tmp_path):
        files = [relay.url(write_file(first, 20_000, cluster=1000)) for first in (0, 20_000)]
        friend = {
            "other": {
                "trees": ["t"],
                "files": [relay.url(write_file(n + 7, 20_000, cluster=3000)) for n in (0, 20_000)],
            }
        }
        for _ in range(2):
            frame = from_spec(prefetching, tmp_path, files, friends=friend).Filter("x % 9000 < 10 && y >= 0")
            assert frame.AsNumpy(["other.x"])["other.x"].tolist() == [x + 7 for x in range(40_000) if x % 9000 < 10]
        assert prefetching.last_run.bytes_from_cache > 200_000

        url = relay.url(write_file(ntuple=True))
        for _ in range(2):
            assert prefetching.RDataFrame("t", url).Sum("x").GetValue() == 4950
        assert prefetching.last_run.hit_rate == 0
