import pytest

pytestmark = pytest.mark.slow


def test_roots_own_engine_reads_http_through_the_cache(cluster, telemetry, root, write_file, relay, ntuple):
    url = relay.http_url(write_file(ntuple=ntuple))
    # With two caches, three runs of one task must come to one of them twice.
    for _ in range(3):
        assert root.RDataFrame("t", url, executor=cluster.client, npartitions=1).Sum("x").GetValue() == 4950
    assert any(
        task.bytes_from_cache > 500 and not task.bytes_from_origin
        for task in telemetry.wait_for_tasks("dask_mapper", 3)
    )
