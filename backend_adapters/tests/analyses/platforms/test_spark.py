import pytest

import hepdeck
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.telemetry import Telemetry

pytestmark = pytest.mark.slow


def test_chunks_return_to_the_executor_that_cached_them_and_merge_there(on_spark, origin, write_file):
    runs, telemetry = [], Telemetry(on_spark.name)
    # Over a fast link, an idle executor is right to fetch another's file again.
    with Relay(origin, round_trip=0.3) as link:
        urls = [link.url(write_file(first)) for first in range(0, 800, 100)]
        for _ in range(2):
            assert on_spark.RDataFrame("t", urls).Sum("x").GetValue() == sum(range(800))
            runs.append([task for task in telemetry.tasks() if task.run == on_spark.last_run.id])

    cold, warm = ({task.url: task.cache for task in run if task.kind == "chunk"} for run in runs)
    assert cold == warm
    assert len(set(warm.values())) == 2
    assert on_spark.last_run.bytes_from_origin == 0
    assert [task.worker.startswith("executor-") for task in runs[1] if task.kind == "merge"] == [True]
    assert set(urls) <= {file.url for file in on_spark.cache.files()}


def test_what_spark_cannot_do_is_explained(on_spark):
    with pytest.raises(hepdeck.Error, match="has no Dask client"):
        on_spark.client.submit(sum, [1, 2])
    with pytest.raises(hepdeck.Error, match="keeps its size"):
        on_spark.scale(3)


def test_local_spark_reads_a_distributed_file_and_reuses_results(root, tree_urls, tmp_path, reuse):
    with hepdeck.start("spark", master="local[2]", cache=tmp_path / "cache") as cluster:
        for _ in range(2):
            assert cluster.RDataFrame("t", tree_urls).Sum("x").GetValue() == sum(range(300))
        assert cluster.last_run.reuse.from_results == cluster.last_run.chunks

        (tmp_path / "factor.txt").write_text("3")
        root.RDF.Distributed.DistributeFiles(str(tmp_path / "factor.txt"))
        frame = cluster.RDataFrame(4).Define("f", 'int f; std::ifstream("factor.txt") >> f; return f;')
        assert frame.Sum("f").GetValue() == 12
