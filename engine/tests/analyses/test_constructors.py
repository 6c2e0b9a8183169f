"""ROOT's own constructors, under `hepdeck.use` or with a cluster's client."""

import json
import os

import pytest

import hepdeck

pytestmark = pytest.mark.slow


@pytest.fixture
def used(cluster):
    hepdeck.use(cluster)
    yield
    hepdeck.use(None)


def is_ours(frame):
    return "on a cluster" in repr(frame)


def test_each_constructor_makes_a_dataframe_on_the_cluster(root, cluster, tree_urls, tmp_path, used):
    (spec := tmp_path / "spec.json").write_text(json.dumps({"samples": {"a": {"trees": ["t"], "files": tree_urls}}}))
    frames = [
        root.RDataFrame("t", tree_urls),
        root.RDF.Experimental.FromSpec(str(spec)),
        root.RDF.Distributed.FromSpec(str(spec), executor=object()),
        root.RDF.Distributed.Dask.RDataFrame("t", tree_urls, daskclient=object(), npartitions=6),
    ]
    root.RDF.RunGraphs(counts := [frame.Count() for frame in frames])
    assert ([each.GetValue() for each in counts], cluster.last_run.chunks) == ([300] * 4, 15)
    assert not is_ours(root.RDataFrame(root.TTree("t", "")))
    hepdeck.use(None)
    assert not is_ours(root.RDataFrame("t", tree_urls))
    assert is_ours(root.RDataFrame("t", tree_urls, executor=cluster.client))
    with pytest.raises(hepdeck.Error, match="'shard'"):
        hepdeck.use("shard")


def test_a_file_that_only_the_kernel_sees_is_read_there(root, origin, write_file, used, capsys):
    folder = os.open(origin.directory, os.O_RDONLY)
    try:
        os.dup2(folder, 900)
        frame = root.RDataFrame("t", f"/proc/self/fd/900/{write_file()}")
        total, histogram = frame.Sum("x"), frame.Histo1D("x")
        assert (total.GetValue(), histogram.GetEntries()) == (4950, 100)
    finally:
        os.close(folder), os.close(900)
    assert "so its dataframe runs in the kernel" in capsys.readouterr().err
