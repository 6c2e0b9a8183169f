"""One real sshd stands for all hosts."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network import loopback
from hepdeck_testbed.services.sshd import Sshd
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def sshd(tmp_path, unavailable):
    server = Sshd(tmp_path / "the server")
    try:
        server.start()
    except ServiceError as error:
        unavailable(str(error))
    yield server
    server.stop()


def hosts(status):
    return sorted((job.node, job.workers) for job in status.jobs if job.state == "running")


def job_directories(processes):
    parents = [each for each in processes if "hepdeck_engine.runner_parent" in each.cmdline()]
    return {Path(each.cwd()) for each in parents if "hepdeck_backends.worker" in each.parent().cmdline()}


def test_an_analysis_stays_warm_over_a_lost_connection_and_stopping_leaves_nothing(
    sshd, tmp_path, monkeypatch, cold_then_warm, analyse, status_when, await_end
):
    monkeypatch.chdir(sshd.directory)
    with hepdeck.start("ssh", hosts="alpha", ssh_config="ssh_config", cache=tmp_path / "cache-{node}") as cluster:
        cluster.wait()
        cold_then_warm(cluster)
        assert (tmp_path / "cache-alpha").is_dir()

        first, files = sshd.processes(), ClusterDirectory(cluster.name)
        key = files.tls_file.read_text().splitlines()[1]
        everyone = [*first, *files.read().supervisor().children()]
        assert not any(key in " ".join([*each.cmdline(), *each.environ().values()]) for each in everyone)
        assert key not in str(clusters.logs(cluster.name, 1000))
        sockets = [each for process in first for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        (directory,) = job_directories(first)
        assert (directory / "tls.pem").stat().st_mode & 0o777 == 0o600

        sshd.drop_connections()
        await_end(first)
        assert not directory.exists()
        status = status_when(cluster.name, lambda status: status.ready == 2 and len(status.jobs) == 2)
        assert "lost the connection" in status.jobs[-1].reason
        assert analyse(cluster)[0].bytes_from_origin == 0
        second = sshd.processes()
        (directory,) = job_directories(second)
    await_end(second)
    assert not directory.exists()


def test_workers_keep_their_hosts_and_end_with_a_killed_supervisor(sshd, tmp_path, status_when, await_end):
    cache = tmp_path / "{node}-{worker}"
    options = {"hosts": "alpha, beta", "ssh_config": sshd.client_config, "workers": 1, "cache": cache}
    with hepdeck.start("ssh", **options) as cluster:
        status_when(cluster.name, lambda status: status.running == 1)
        with pytest.raises(hepdeck.Error, match="5 workers do not fit on 2 hosts"):
            cluster.scale(5)
        cluster.scale(3)
        status = status_when(cluster.name, lambda status: status.connected == status.running == 3)
        assert hosts(status) == [("alpha", 1), ("alpha", 1), ("beta", 1)]
        assert sorted(path.name for path in tmp_path.glob("*-?")) == ["alpha-1", "alpha-2", "beta-3"]

        supervisor = ClusterDirectory(cluster.name).read().supervisor()
        started = [*sshd.processes(), *supervisor.children()]
        supervisor.kill()
        await_end(started)


def test_stopping_ends_a_set_up_script_that_hangs(sshd, tmp_path, monkeypatch, await_end):
    (tmp_path / "site.toml").write_text('[profiles.slow]\nbackend = "ssh"\ninterface = "lo"\nsetup = "sleep 600"\n')
    monkeypatch.setenv("HEPDECK_CONFIG", os.fspath(tmp_path / "site.toml"))

    def is_sleeping():
        with suppress(psutil.NoSuchProcess):
            return "sleep" in [process.name() for process in sshd.processes()]

    with hepdeck.start("slow", hosts="alpha", ssh_config=sshd.client_config):
        until(is_sleeping)
        started = sshd.processes()
    await_end(started)


@pytest.mark.parametrize("words", ["Connection refused", "Permission denied", "Host key verification failed"])
def test_a_failed_login_is_told_in_the_words_of_ssh(sshd, words, status_when):
    with socket.socket() as closed:
        closed.bind((loopback.HOST, 0))
        host = f"alpha:{closed.getsockname()[1]}" if words == "Connection refused" else "alpha"
        if words == "Permission denied":
            sshd.identity.with_suffix(".pub").write_text("")
        if words == "Host key verification failed":
            sshd.known_hosts.write_text("")
        with hepdeck.start("ssh", hosts=host, ssh_config=sshd.client_config) as cluster:
            with pytest.raises(hepdeck.Error, match=rf"(?s)could not log in to alpha.*{words}"):
                cluster.wait()
            status_when(cluster.name, lambda status: words in (status.message or ""))
