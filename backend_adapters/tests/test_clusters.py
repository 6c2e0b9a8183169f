"""Real supervisors. Most have no workers, which spares the start of ROOT."""

import asyncio
import os
import shutil
import socket
import stat
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from distributed import Security
from distributed.comm import connect

from hepdeck_backends.client import clusters
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import tls
from hepdeck_backends.transport.threads import blocking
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
    sockets = []
    for process in processes():
        with suppress(psutil.NoSuchProcess):  # ROOT runs programs as it starts
            sockets += process.net_connections()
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


def test_a_script_can_stop_its_cluster_at_exit():
    script = "import atexit, hepdeck; atexit.register(hepdeck.start(workers=0).stop)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert blocking(clusters.list_clusters()) == []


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


def elsewhere(silent_seconds, **changes):
    """Give the running cluster a second record, as if it were on another login node, and return that."""
    here, files = ClusterDirectory("local"), ClusterDirectory("far")
    files.path.mkdir(exist_ok=True)
    shutil.copy(here.tls_file, files.tls_file)
    files.write(here.read().model_copy(update={"name": "far", "host": "another-login-node", **changes}))
    os.utime(files.path / "record.json", (time.time() - silent_seconds,) * 2)
    return files


def test_a_silent_cluster_on_another_host_has_ended_only_if_its_port_says_so():
    blocking(start())
    by_name = ClusterDirectory("local").read().address.replace("127.0.0.1", "localhost")
    files = elsewhere(10**6, address=by_name)
    assert (blocking(clusters.status("far")).state, lifecycle.clean_up_if_ended(files)) == ("running", None)

    with socket.create_server(("127.0.0.1", 0)) as mute:
        files = elsewhere(600, address=f"tls://localhost:{mute.getsockname()[1]}")
        assert (lifecycle.clean_up_if_ended(files), files.tls_file.exists()) == (None, True)
    assert lifecycle.clean_up_if_ended(files) == "Its supervisor on another-login-node is gone."

    elsewhere(600)
    assert blocking(clusters.status("far")).state == "unreachable"
    blocking(clusters.stop("far"))
    assert [status.name for status in blocking(clusters.list_clusters())] == ["local"]


def test_shrinking_works_whatever_the_sites_file_says_now(tmp_path):
    (site := tmp_path / "config.toml").write_text('[profiles.local]\nbackend = "local"\nsetup = "sleep 600"')
    blocking(start(workers=3))
    site.write_text("[profiles")
    assert blocking(clusters.scale("local", 1)).requested == 1
    with pytest.raises(InputError, match=r"config\.toml"):
        blocking(clusters.scale("local", 2))


def test_a_cache_that_the_workers_cannot_use_is_named():
    blocking(start(workers=1, cache="/proc/nope/{node}"))
    assert "worker-1 cannot use the cache" in (message := status_when(lambda status: status.message).message)
    assert "/proc/nope" in message


@pytest.mark.parametrize("has_user_manager", [True, False])
def test_the_supervisor_leaves_the_logins_session_where_systemd_allows(has_user_manager, tmp_path, monkeypatch):
    stand_in = tmp_path / "systemd-run"
    stand_in.write_text('#!/bin/sh\nshift 4; exec env IN_SCOPE=yes "$@"' if has_user_manager else "#!/bin/sh\nexit 1")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_SESSION_ID", "7")
    assert blocking(start()).state == "running"
    assert ("IN_SCOPE" in processes()[0].environ()) == has_user_manager


@pytest.mark.skipif(os.geteuid() != 0, reason="The test itself has to read the home that it closes.")
def test_a_cluster_outlives_the_token_for_its_home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (prefix := tmp_path / "systemd-run").write_text(
        '#!/bin/sh\nshift 4; exec setpriv --bounding-set=-dac_override,-dac_read_search "$@"'
    )
    prefix.chmod(0o755)
    for name, value in {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "XDG_SESSION_ID": "7",
        "HEPDECK_HOME": home,
    }.items():
        monkeypatch.setenv(name, str(value))
    blocking(start(cache="off"))
    home.chmod(0)
    until(lambda: "Cannot touch the cluster's record" in clusters.logs("local", 9)["supervisor"])
    with pytest.raises(InputError, match="Permission denied"):
        blocking(clusters.scale("local", 1))
    home.chmod(0o700)
    blocking(clusters.scale("local", 1))
    assert status_when(lambda status: status.connected).state == "running"
    blocking(clusters.stop("local"))
