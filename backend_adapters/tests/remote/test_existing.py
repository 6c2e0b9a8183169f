"""Real `dask scheduler` and `dask worker` processes."""

import json
import operator
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from distributed import Client

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@dataclass
class Pool:
    address: str
    scheduler: psutil.Process
    directory: Path
    add_worker: object

    def our_files(self):
        return list(self.directory.glob("**/hepdeck-*"))


@pytest.fixture(scope="module")
def start_pool(run_program, tmp_path_factory):
    def start(key=None):
        directory = tmp_path_factory.mktemp("pool")
        options = [*ON_LOOPBACK, *(["--tls-ca-file", key, "--tls-cert", key, "--tls-key", key] if key else [])]
        scheduler_file = directory / "scheduler.json"
        # Only workers need hepdeck.
        hidden = without("hepdeck_backends", directory)
        scheduler = run_program(
            "dask", "scheduler", "--port", 0, "--scheduler-file", scheduler_file, *options, **hidden
        )
        until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]

        def add_worker(threads=1, lacking=None):
            sizes = ["--nthreads", threads, "--no-nanny", "--local-directory", directory]
            return run_program("dask", "worker", address, *sizes, *options, **without(lacking, directory))

        return Pool(address, scheduler, directory, add_worker)

    return start


def without(module, directory):
    """The variables that hide a module from a process."""
    if module is None:
        return {}
    (shadow := directory / f"without-{module}").mkdir(exist_ok=True)
    (shadow / f"{module}.py").write_text(f'raise ModuleNotFoundError("No module named {module!r}")')
    return {"PYTHONPATH": str(shadow)}


@pytest.fixture(scope="module")
def secured(start_pool, tmp_path_factory):
    key = tmp_path_factory.mktemp("keys") / "pool.pem"
    tls.write_new_key(key)
    return start_pool(key), key


def test_a_late_worker_with_threads_runs_an_analysis_and_outlives_the_stop(
    start_pool, tmp_path, cold_then_warm, status_when, await_end
):
    pool = start_pool()
    with Client(pool.address, set_as_default=False) as neighbour:
        with hepdeck.start("existing", address=pool.address, cache=tmp_path / "cache") as cluster:
            assert "has no worker threads" in blocking(clusters.status(cluster.name)).message
            with pytest.raises(hepdeck.Error, match="Scale it where it was started"):
                cluster.scale(1)
            worker = pool.add_worker(threads=2)
            cold_then_warm(cluster)  # its tasks are waiting when the worker joins
            cluster.wait(2)
            with pytest.raises(hepdeck.Error, match="in use by the hepdeck cluster 'existing'"):
                hepdeck.start("existing", address=pool.address)

            held = neighbour.submit(operator.add, 1, 2)
            gate = tmp_path / "gate"
            under_way = neighbour.submit(lambda: any(gate.exists() or time.sleep(0.1) for _ in range(2000)))
            until(lambda: any(under_way.key in keys for keys in neighbour.processing().values()))
            ours = worker.children(recursive=True)
            assert len(ours) == 1 + 2  # the runner parent, and a runner for each thread
            assert pool.our_files()
        await_end(ours)
        assert not pool.our_files()
        gate.touch()
        assert (held.result(), under_way.result()) == (3, True)
        assert list(neighbour.run(os.getpid).values()) == [worker.pid]


def test_over_tls_and_a_killed_supervisor_leaves_the_workers_clean(
    secured, tmp_path, monkeypatch, cold_then_warm, await_end
):
    pool, key = secured
    worker = pool.add_worker()
    monkeypatch.chdir(key.parent)
    options = {"address": pool.address, "tls_ca_file": key.name, "tls_cert": key.name, "cache": tmp_path / "cache"}
    with hepdeck.start("existing", **options) as cluster:
        cluster.wait()
        cold_then_warm(cluster)
        ours = worker.children(recursive=True)
        ClusterDirectory(cluster.name).read().supervisor().kill()
        await_end(ours)
        until(lambda: not pool.our_files())
        assert cluster.client.submit(operator.add, 1, 2).result() == 3


def test_credentials_go_to_someone_elses_scheduler_only_on_request(secured, tmp_path, monkeypatch):
    pool, key = secured
    pool.add_worker()
    (token := tmp_path / "token").touch(mode=0o600)
    token.write_text("mine")
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(token))
    options = {"address": pool.address, "tls_ca_file": key, "tls_cert": key, "cache": "off"}

    def is_on_the_workers(cluster):
        return any(cluster.client.run(lambda: os.path.isfile(os.environ["BEARER_TOKEN_FILE"])).values())  # noqa: PTH113

    with hepdeck.start("existing", **options) as cluster:
        (status,) = until(
            lambda: [each for each in blocking(clusters.status(cluster.name)).credentials if each.problem]
        )
        assert ("set send_credentials" in status.problem, is_on_the_workers(cluster)) == (True, False)
    with hepdeck.start("existing", **options, send_credentials=True) as cluster:
        until(lambda: is_on_the_workers(cluster))


def test_a_scheduler_that_cannot_be_used_is_explained(secured, tmp_path):
    pool, key = secured
    tls.write_new_key(stranger := tmp_path / "stranger.pem")
    (garbled := tmp_path / "garbled.pem").write_text("not a key")

    def refusal(name, options):
        with pytest.raises(hepdeck.Error) as raised:
            hepdeck.start("existing", name=name, **{"address": pool.address} | options)
        return str(raised.value)

    with socket.socket() as closed, ThreadPoolExecutor(6) as threads:  # at once, since Dask retries for 10 s
        closed.bind(("127.0.0.1", 0))
        cases = {
            "Connection refused": {"address": f"127.0.0.1:{closed.getsockname()[1]}"},
            "whether it uses TLS": {"address": pool.address.replace("tls:", "tcp:")},
            "certificate": {"tls_ca_file": stranger, "tls_cert": stranger},
            "needs TLS files": {},
            "absent.pem does not exist": {"tls_ca_file": key, "tls_cert": tmp_path / "absent.pem"},
            "must be PEM": {"tls_ca_file": key, "tls_cert": garbled},
        }
        messages = threads.map(refusal, "abcdef", cases.values())
        for words, message in zip(cases, messages, strict=True):
            assert words in message


@pytest.mark.parametrize(
    ("module", "words"), [("hepdeck_backends", "needs the same hepdeck installed"), ("ROOT", "ROOT did not start")]
)
def test_an_unfit_worker_is_explained_and_unharmed(start_pool, module, words):
    pool = start_pool()
    with hepdeck.start("existing", address=pool.address) as cluster:
        worker = pool.add_worker(lacking=module)
        with pytest.raises(hepdeck.Error, match=words):
            cluster.wait()
        with pytest.raises(hepdeck.Error, match=words):
            cluster.RDataFrame(10).Count().GetValue()
        assert list(cluster.client.run(os.getpid).values()) == [worker.pid]
    assert not pool.our_files()


def test_plain_dask_work_is_not_idleness_and_a_lost_scheduler_ends_the_cluster(start_pool, status_when):
    pool = start_pool()
    with hepdeck.start("existing", address=pool.address) as cluster, ThreadPoolExecutor(1) as thread:
        stops_at = blocking(clusters.status(cluster.name)).stops_at
        cluster.client.submit(operator.add, 1, 2).cancel()
        status_when(cluster.name, lambda status: status.stops_at > stops_at)

        count = cluster.RDataFrame(10).Count()
        killed = thread.submit(lambda: status_when(cluster.name, lambda now: now.active_runs) and pool.scheduler.kill())
        with pytest.raises(hepdeck.Error, match=r"is gone|has ended"):
            count.GetValue()
        killed.result()
        assert f"{pool.address} is gone" in status_when(cluster.name, lambda status: status.state == "ended").message
