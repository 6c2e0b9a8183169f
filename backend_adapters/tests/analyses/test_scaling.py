"""Clusters that grow and shrink, and workers that differ from each other or from the kernel."""

import socket
import threading
import time

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking

pytestmark = pytest.mark.slow


def status_when(cluster, condition):
    deadline = time.monotonic() + 120
    while not condition(status := blocking(clusters.status(cluster.name))):
        assert time.monotonic() < deadline, status
        time.sleep(0.1)
    return status


@pytest.fixture
def profile(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "site.toml").write_text(f'[profiles.site]\nbackend = "local"\n{text}')
        monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))
        return "site"

    return write


def test_an_adaptive_cluster_grows_from_nothing_and_keeps_finished_work(profile, tree_urls, tmp_path):
    with hepdeck.start(profile("shrink_seconds = 2"), workers=2, min_workers=0, cache=tmp_path / "{worker}") as cluster:
        assert status_when(cluster, lambda status: status.stops_at).requested == 0

        assert cluster.RDataFrame("t", tree_urls * 8).Sum("x").GetValue() == 8 * 44850
        cluster.wait(2)
        held = [
            cluster.client.submit(time.time, workers=[f"worker-{n}"], allow_other_workers=True, pure=False)
            for n in (1, 2)
        ]
        computed_at = cluster.client.gather(held)

        status_when(cluster, lambda status: (status.requested, status.connected) == (1, 1))
        assert cluster.client.gather(held) == computed_at  # and so not computed again
        for future in held:
            future.release()
        status_when(cluster, lambda status: (status.requested, status.running, status.connected) == (0, 0, 0))
    assert sorted(path.parent.name for path in tmp_path.glob("*/hepdeck-journal")) == ["1", "2"]


def test_a_run_that_has_no_worker_waits_and_says_why(root, tree_urls, capsys):
    with hepdeck.start(workers=0, name="empty") as cluster:
        with pytest.raises(hepdeck.Error, match="scaled to 0 workers"):
            cluster.wait(1)
        count = cluster.RDataFrame("t", tree_urls).Count()

        def scale_up_once_told():
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline and not (printed and "scaled to 0 workers" in printed[-1]):
                printed.append(capsys.readouterr().err)
                time.sleep(0.1)
            cluster.scale(1)

        printed = []
        user = threading.Thread(target=scale_up_once_told)
        user.start()
        assert count.GetValue() == 300
        user.join()
    assert "hepdeck: waiting for a worker of 'empty'. It is scaled to 0 workers." in printed[-1]


def test_a_worker_with_other_software_than_the_kernel_says_so(cluster, monkeypatch):
    from hepdeck_engine.rdf.interpreter import VERSIONS

    root_version = VERSIONS["ROOT"]
    monkeypatch.setitem(VERSIONS, "ROOT", "6.12")
    with pytest.raises(hepdeck.Error, match=rf"worker-\d runs ROOT {root_version}, but this kernel runs ROOT 6\.12\."):
        cluster.RDataFrame(1).Count().GetValue()


def test_a_set_up_script_that_fails_is_explained_and_tried_again_on_scaling(profile, tmp_path):
    script = f"echo the view is not mounted; echo >> {tmp_path}/attempts; false"
    with hepdeck.start(profile(f'setup = "{script}"'), workers=2) as cluster:
        with pytest.raises(hepdeck.Error, match=r"(?s)exit code 1.*the view is not mounted"):
            cluster.wait()
        with pytest.raises(hepdeck.Error, match="Gave up after 3 failed starts"):
            cluster.RDataFrame(1).Count().GetValue()
        assert (tmp_path / "attempts").read_text() == "\n" * 6

        cluster.scale(1)
        status_when(cluster, lambda status: len(status.jobs) == 7)


def test_the_scheduler_keeps_to_the_ports_and_contact_address_of_its_profile(profile):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(hepdeck.Error, match=f"ports {port} to {port} on 127.0.0.1 are in use"):
            hepdeck.start(profile(f"ports = [{port}, {port}]"), workers=0)
        with hepdeck.start(
            profile(f'ports = [{port}, {port + 20}]\ncontact_address = "localhost"'), workers=1
        ) as cluster:
            status_when(cluster, lambda status: status.connected)
            (contacted,) = cluster.client.run(lambda dask_worker: dask_worker.scheduler.address).values()
    assert contacted in [f"tls://localhost:{each}" for each in range(port + 1, port + 21)]


def test_a_worker_that_its_job_outlives_is_replaced(profile):
    with hepdeck.start(profile("""wrapper = ["sh", "-c", '"$@"; exec sleep 600', "sh"]"""), workers=1) as cluster:
        cluster.wait()
        cluster.client.retire_workers(list(cluster.client.nthreads()))
        status = status_when(cluster, lambda status: status.connected and status.jobs[0].name == "job-2")
    assert [job.name for job in status.jobs] == ["job-2"]
