"""Real supervisors. Most have no workers, which spares the start of ROOT."""

import asyncio
import os
import stat

import psutil
import pytest
from distributed import Security
from distributed.comm import connect

from hepdeck_backends.client import clusters
from hepdeck_backends.client.clusters import blocking
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import ClusterError, InputError, NoSuchClusterError
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    yield
    for status in blocking(clusters.list_clusters()):
        blocking(clusters.stop(status.name))


def start(name=None, **options):
    return clusters.start(StartRequest(backend="local", name=name, options={"workers": 0, **options}))


def status_when(condition, name="local"):
    return until(lambda: condition(status := blocking(clusters.status(name))) and status)


def processes(name="local"):
    supervisor = ClusterDirectory(name).read().supervisor()
    return [supervisor, *supervisor.children(recursive=True)]


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_clusters_started_at_once_get_names_of_their_own():
    async def three():
        return await asyncio.gather(start(), start(), start())

    assert sorted(status.name for status in blocking(three())) == ["local", "local-2", "local-3"]
    with pytest.raises(ClusterError, match="'local-2' is running already"):
        blocking(start("local-2"))


def test_bad_requests_start_nothing():
    with pytest.raises(InputError, match=r"no backend 'locl'.*Did you mean 'local'"):
        blocking(clusters.start(StartRequest(backend="locl")))
    with pytest.raises(InputError, match="workers"):
        blocking(start(workers=9999))
    for name in ("absent", "../clusters"):
        with pytest.raises(NoSuchClusterError):
            blocking(clusters.stop(name))
    assert blocking(clusters.list_clusters()) == []


def test_only_tls_on_loopback_and_only_with_the_key(tmp_path):
    blocking(start(workers=1))
    status_when(lambda status: status.connected == 1)
    files = ClusterDirectory("local")
    sockets = [each for process in processes() for each in process.net_connections()]
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert [address.ip for address in listening] == ["127.0.0.1"] * 2  # the scheduler and the worker, and no HTTP

    async def shake_hands(port, security, scheme="tls"):
        arguments = security.get_connection_args("client")
        if scheme == "tls":
            arguments["ssl_context"].load_verify_locations(files.tls_file)  # so that it is the server that refuses
        await (await connect(f"{scheme}://127.0.0.1:{port}", timeout=2, **arguments)).close()

    tls.write_new_key(tmp_path / "stranger.pem")
    for address in listening:
        blocking(shake_hands(address.port, tls.security(files.tls_file)))
        for security, scheme in ((tls.security(tmp_path / "stranger.pem"), "tls"), (Security(), "tcp")):
            with pytest.raises(OSError):  # noqa: PT011
                blocking(shake_hands(address.port, security, scheme))
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (files.path, files.tls_file, files.read().scratch)]
    assert modes == [0o700, 0o600, 0o700]


def test_scaling_shares_one_start_of_root_and_stopping_leaves_nothing():
    blocking(start(workers=1))
    status_when(lambda status: status.ready == 1)
    blocking(clusters.scale("local", 3))
    status_when(lambda status: status.ready == 3)
    started = processes()
    assert len(started) == 1 + 3 + 1 + 3  # the supervisor, the workers, the runner parent, the runners

    assert blocking(clusters.scale("local", 1)).requested == 1
    status_when(lambda status: (status.connected, status.ready) == (1, 1))
    with pytest.raises(InputError, match="workers"):
        blocking(clusters.scale("local", 9999))
    scratch = ClusterDirectory("local").read().scratch
    blocking(clusters.stop("local"))

    until(lambda: all(map(gone, started)))
    assert not scratch.exists()
    assert blocking(clusters.list_clusters()) == []


def test_a_killed_supervisor_shows_as_ended_and_its_workers_exit():
    blocking(start(workers=1))
    status_when(lambda status: status.ready == 1)
    started = processes()
    started[0].kill()

    assert "supervisor died" in status_when(lambda status: status.state == "ended").message
    until(lambda: all(map(gone, started)))
    assert blocking(start()).name == "local"


def test_an_idle_cluster_stops_itself_and_says_why():
    blocking(start(idle_minutes=0.05))
    assert "0.05 minutes without work" in status_when(lambda status: status.state == "ended").message
    assert not ClusterDirectory("local").tls_file.exists()


def test_workers_that_cannot_start_root_are_explained_and_given_up(tmp_path, monkeypatch):
    (tmp_path / "ROOT.py").write_text("raise ImportError('this ROOT is broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    blocking(start(workers=1))
    assert "this ROOT is broken" in status_when(lambda status: status.failed).message


def test_a_record_from_another_host_is_checked_by_its_heartbeat_and_not_its_pid():
    blocking(start())
    here = ClusterDirectory("local").read()
    files = ClusterDirectory("far")
    files.path.mkdir()
    files.write(here.model_copy(update={"name": "far", "host": "another-login-node"}))

    status = blocking(clusters.status("far"))
    assert (status.state, "another-login-node" in status.message) == ("unreachable", True)
    with pytest.raises(ClusterError, match="Stop it from there"):
        blocking(clusters.stop("far"))

    os.utime(files.path / "record.json", (0, 0))
    assert blocking(clusters.status("far")).state == "ended"
    blocking(clusters.stop("far"))
    assert [(status.name, status.state) for status in blocking(clusters.list_clusters())] == [("local", "running")]
    assert here.scratch.exists()
