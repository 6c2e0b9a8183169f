from concurrent.futures import ThreadPoolExecutor

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


def files_with(directory, text):
    return [path for path in directory.rglob("*") if path.is_file() and text in path.read_bytes()]


def test_large_results_pass_through_the_bucket_and_credentials_and_headers_rest_nowhere(
    on_lambda, lambda_site, token_file, root, tmp_path
):
    secret, minio = token_file.read_bytes().strip(), lambda_site.minio
    of_killed_containers = files_with(lambda_site.containers, secret)
    (tmp_path / "private.h").write_text("#pragma once\ninline int unpublished_cut() { return 1; }")
    root.RDF.Distributed.DistributeHeaders(str(tmp_path / "private.h"))
    length = 'static auto size = std::filesystem::file_size(std::getenv("BEARER_TOKEN_FILE")); return double(size);'
    frame = on_lambda.RDataFrame(2_000_000, npartitions=2).Define("length", length)
    # 16 MB of cells and their errors, which compression hardly shrinks.
    noise = "double((rdfentry_ * rdfentry_ + unpublished_cut()) * 0x9E3779B97F4A7C15ull >> 12)"
    noisy = frame.Define("noise", noise).Define("bin", "rdfentry_ % 1000000")
    histogram, mean = noisy.Histo1D(("h", "", 1_000_000, 0, 1_000_000), "bin", "noise"), frame.Mean("length")
    telemetry = Telemetry(on_lambda.name)

    with ThreadPoolExecutor() as pool:
        spilled = pool.submit(until, lambda: [key for key in minio.objects(lambda_site.bucket) if "results" in key])
        assert mean.GetValue() >= len(secret)
    assert spilled.result()
    weights = [(n * n + 1) * 0x9E3779B97F4A7C15 % 2**64 >> 12 for n in range(2_000_000)]
    assert histogram.values().tolist() == list(map(sum, zip(weights[:1_000_000], weights[1_000_000:], strict=True)))
    assert minio.objects(lambda_site.bucket) == {}
    assert files_with(lambda_site.containers, secret) == of_killed_containers
    assert files_with(lambda_site.containers, b"unpublished_cut") == []
    run = on_lambda.last_run
    tasks = [task for task in telemetry.tasks() if task.run == run.id]
    assert run.invocations == len(tasks) == run.chunks + 1
    assert run.gb_seconds >= 2 * sum(task.seconds for task in tasks) * 0.9
    assert f"{run.invocations} invocations" in repr(run)


def test_throttled_calls_wait_and_a_warm_container_keeps_its_cache(on_lambda, lambda_site, relay, write_file):
    urls = [relay.url(write_file(first)) for first in (0, 100, 200)]
    lambda_site.client.put_function_concurrency(FunctionName="hepdeck", ReservedConcurrentExecutions=1)
    try:
        for _ in range(2):
            assert on_lambda.RDataFrame("t", urls).Sum("x").GetValue() == sum(range(300))
        assert "throttling" in until(lambda: blocking(clusters.status(on_lambda.name)).message)
    finally:
        lambda_site.client.delete_function_concurrency(FunctionName="hepdeck")
    assert on_lambda.last_run.bytes_from_origin == 0


def test_a_task_that_meets_the_time_limit_is_split_in_two(lambda_site, relay, write_file, tmp_path):
    url = relay.url(write_file())
    with hepdeck.start("lambda", **lambda_site.deploy("hasty", seconds=25) | {"workers": 1}) as cluster:
        frame = cluster.RDataFrame("t", url, npartitions=1)
        # Each event loop starts the count anew, and hangs at its 51st entry.
        frame = frame.DefinePerSample("begun", 'gSystem->Setenv("SEEN", ""); return true;')
        frame = frame.Filter("""
            std::string seen = gSystem->Getenv("SEEN");
            gSystem->Setenv("SEEN", (seen + ".").c_str());
            while (begun && seen.size() >= 50) gSystem->Sleep(50);
            return true;""")
        total, written = frame.Sum("x"), frame.Snapshot("t", tmp_path / "out.root", ["x"])
        assert total.GetValue() == sum(range(100))
        assert written.AsNumpy()["x"].tolist() == list(range(100))
        assert (cluster.last_run.entries, cluster.last_run.invocations) == (100, 4)


def test_a_function_that_is_not_there_is_named(lambda_site):
    with pytest.raises(hepdeck.Error, match=r"Cannot use the Lambda function absent: .*not found"):
        hepdeck.start(
            "lambda", function="absent", bucket=lambda_site.bucket, endpoint=lambda_site.client.meta.endpoint_url
        )
