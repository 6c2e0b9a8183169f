import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.platforms.oscar import deliver_at_once
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def site(oscar_site):
    yield oscar_site
    oscar_site.deliver = deliver_at_once


def left_behind(site):
    until(lambda: site.is_idle)
    return list(site.minio.objects(site.bucket))


@pytest.mark.parametrize("reduction", ["uncoordinated", "coordinated"])
def test_events_that_come_twice_late_or_never_change_nothing(site, tree_urls, reduction):
    numbers, held = itertools.count(), {}

    def deliver(key, start):
        number = next(numbers)
        if number == 0:  # never
            return
        if number == 1:  # only after it was sent again
            held[key] = start
            return
        start()
        if number == 2 or key in held:
            held.pop(key, start)()

    site.deliver = deliver
    with hepdeck.start("oscar", reduction=reduction, resend_seconds=5, **site.options | {"workers": 3}) as cluster:
        assert cluster.RDataFrame("t", tree_urls, npartitions=1).AsNumpy(["x"])["x"].tolist() == list(range(300))
        assert next(numbers) >= 5
        assert left_behind(site) == []


@pytest.mark.parametrize("reduction", ["uncoordinated", "coordinated"])
def test_no_job_merges_the_output_of_a_snapshot(site, tree_urls, tmp_path, reduction):
    with hepdeck.start("oscar", reduction=reduction, **site.options) as cluster:
        telemetry = Telemetry(cluster.name)
        back = cluster.RDataFrame("t", tree_urls[:2]).Snapshot("t", tmp_path / "out.root", ["x"])
        tasks = telemetry.tasks()
        assert back.AsNumpy()["x"].tolist() == list(range(200))
        assert [task.kind for task in tasks] == ["chunk", "chunk"]
        assert left_behind(site) == []


def test_an_interrupted_run_resumes_from_the_bucket(on_oscar, site, tree_urls, reuse):
    jobs = []

    def first_chunk_only(key, start):
        """The first job checks the files."""
        jobs.append(key)
        if len(jobs) <= 2:
            start()

    def interrupt():
        until(lambda: [task for task in telemetry.tasks() if task.kind == "chunk"])
        blocking(clusters.cancel(on_oscar.name, telemetry.runs()[0].id))

    def total():
        return on_oscar.RDataFrame("t", tree_urls[:2], npartitions=1).Sum("x").GetValue()

    telemetry = Telemetry(on_oscar.name)
    site.deliver = first_chunk_only
    with ThreadPoolExecutor() as pool:
        pool.submit(interrupt)
        with pytest.raises(hepdeck.Error, match="cancelled"):
            total()
    assert {key.split("/")[2] for key in left_behind(site)} == {"results"}

    site.deliver = deliver_at_once
    assert total() == sum(range(200))
    assert (on_oscar.last_run.reuse.from_results, on_oscar.last_run.entries) == (1, 200)
    assert left_behind(site) == []


def test_a_service_with_another_key_is_named_as_the_cause(site, tmp_path):
    (tmp_path / "key").write_text("another key, which is just as long as the right one")
    with hepdeck.start("oscar", **site.options | {"key_file": tmp_path / "key"}) as cluster:
        with pytest.raises(hepdeck.Error, match=r"wrong signature.*another key"):
            cluster.RDataFrame(4, npartitions=1).Count().GetValue()
        assert left_behind(site) == []
