"""A real Dask Gateway server, which runs its clusters as local processes."""

import importlib.util
import secrets
import socket
from contextlib import suppress

import dask
import pytest
from distributed import Client

import hepdeck
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.quick_root import QUICK_ROOT
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

SERVER = """
c.Proxy.address = "127.0.0.1:{port}"
c.DaskGateway.address = "127.0.0.1:0"
c.DaskGateway.backend_class = "dask_gateway_server.backends.local.UnsafeLocalBackend"
c.UnsafeLocalBackend.clusters_directory = "{directory}"
c.UnsafeLocalBackend.inherited_environment = {inherited}
c.ClusterConfig.scheduler_cmd = ["dask", "scheduler"]
c.ClusterConfig.worker_cmd = ["dask", "worker", "--host", "127.0.0.1"]
c.SimpleAuthenticator.password = "{password}"
"""
PASSWORD = secrets.token_hex(8)


@pytest.fixture(scope="module")
def gateway(run_program, tmp_path_factory, unavailable):
    if not all(map(importlib.util.find_spec, ("dask_gateway", "dask_gateway_server"))):
        unavailable("dask-gateway and dask-gateway-server are not installed")
    from dask_gateway import BasicAuth, Gateway

    directory = tmp_path_factory.mktemp("gateway")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = SERVER.format(
        port=port,
        directory=directory,
        password=PASSWORD,
        inherited=["PATH", "CONDA_PREFIX", "HEPDECK_HOME", *QUICK_ROOT],
    )
    (directory / "settings.py").write_text(settings)
    run_program("dask-gateway-server", "-f", directory / "settings.py")

    def answers():
        with suppress(Exception):  # refused at first, then 404 until the proxy has its routes
            return client.get_versions()

    with (
        dask.config.set({"gateway.http-client.proxy": False}),
        Gateway(f"http://127.0.0.1:{port}", auth=BasicAuth(password=PASSWORD)) as client,
    ):
        until(answers)
        yield client
    client.close = lambda: None  # it closes again when it is collected, which raises


@pytest.fixture
def sign_in(monkeypatch):
    """In the environment for the supervisor, and in memory for this process, which has read that already."""
    monkeypatch.setenv("DASK_GATEWAY__HTTP_CLIENT__PROXY", "False")

    def with_password(password):
        monkeypatch.setenv("DASK_GATEWAY__AUTH__KWARGS", repr({"password": password}))
        return dask.config.set({"gateway.auth.kwargs": {"password": password}})

    return with_password


def test_an_analysis_on_a_gateway_cluster_which_outlives_the_stop(gateway, sign_in, tmp_path, cold_then_warm):
    name = gateway.submit()
    theirs = until(lambda: (report := gateway.get_cluster(name)).scheduler_address and report)
    gateway.scale_cluster(name, 1)
    with sign_in(PASSWORD):
        options = {"gateway": gateway.address, "gateway_cluster": name, "cache": tmp_path / "cache"}
        with hepdeck.start("existing", **options) as cluster:
            cluster.wait()
            cold_then_warm(cluster)
            assert not any(PASSWORD in file.read_text() for file in ClusterDirectory(cluster.name).path.iterdir())
        with Client(theirs.scheduler_address, security=theirs.security, set_as_default=False) as client:
            assert list(client.run(lambda dask_worker: "hepdeck" in dask_worker.plugins).values()) == [False]


@pytest.mark.parametrize(
    ("password", "words"),
    [(PASSWORD, "No cluster 'absent' is running"), ("wrong", "refused the login")],
    ids=["unknown cluster", "wrong password"],
)
def test_a_refusal_by_the_gateway_is_explained(gateway, sign_in, password, words):
    with sign_in(password), pytest.raises(hepdeck.Error, match=words):
        hepdeck.start("existing", gateway=gateway.address, gateway_cluster="absent")
