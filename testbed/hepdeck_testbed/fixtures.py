"""The pytest fixtures that every package's tests share."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.federation.servers import Federation
from hepdeck_testbed.network.hosts import Hosts
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.quick_root import QUICK_ROOT
from hepdeck_testbed.services.credentials import Kdc
from hepdeck_testbed.services.origin import Origin


@pytest.fixture(scope="session", autouse=True)
def hepdeck_home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Keeps tests away from the clusters, caches, configuration and credentials of whoever runs them."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEPDECK_HOME", str(home))
        for variable in ("HEPDECK_CONFIG", "BEARER_TOKEN", *(name for name in os.environ if name.startswith("AWS_"))):
            patch.delenv(variable, raising=False)
        # Unset, these would mean the default places.
        for variable in (
            "X509_USER_PROXY",
            "KRB5CCNAME",
            "BEARER_TOKEN_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
            "AWS_CONFIG_FILE",
            "RUCIO_CONFIG",
        ):
            patch.setenv(variable, str(home / "absent"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("HEPDECK_OPENDATA_URL", "http://127.0.0.1:1")
        patch.setenv("HEPDECK_REUSE", "off")
        for name, value in QUICK_ROOT.items():
            patch.setenv(name, os.environ.get(name, value))
        yield home


@pytest.fixture
def reuse(monkeypatch: pytest.MonkeyPatch) -> None:
    """Switches reuse on, as it is for users. It is off elsewhere, since it would hide the byte caches."""
    monkeypatch.delenv("HEPDECK_REUSE")


@pytest.fixture
def session_secrets(monkeypatch: pytest.MonkeyPatch) -> None:
    """Sets the variables of a session under JupyterHub. Each secret holds "hush", and a storage key also "storage"."""
    hub_token = "hush0123456789abcdef0123456789ab"
    variables = {
        **dict.fromkeys(("JUPYTERHUB_API_TOKEN", "JPY_API_TOKEN", "COPY_BY_A_PROFILE"), hub_token),
        "JUPYTER_TOKEN": "hush-jupyter",
        "JUPYTERHUB_CRYPT_KEY": "hush-crypt",
        "GITLAB_TOKEN": "hush-gitlab",
        "PIP_INDEX_URL": "https://me:hush@pypi.example.org/simple",
        "S3_SECRET_KEY": "hush-storage",
        "SAMPLE_KEY": "ttbar2018",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def small_disk(tmp_path: Path) -> Iterator[Path]:
    """An empty tmpfs of 60 MB. It is mounted in a child's namespace, and reached through that child's root."""
    (place := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=60000000,mode=700 tmpfs "$0" && echo && read -r _'
    command = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c", script, str(place)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        if not child.stdout.readline():
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
                "this account may not mount in a namespace"
            )
        yield Path(f"/proc/{child.pid}/root{place}")


@pytest.fixture(scope="session")
def origin(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Origin]:
    """A writable origin. All tests share it, so each picks file names of its own."""
    with Origin(tmp_path_factory.mktemp("origin")) as running:
        yield running


@pytest.fixture(scope="session")
def relay(origin: Origin) -> Iterator[Relay]:
    """Counts the bytes that `origin` sends, without slowing them."""
    with Relay(origin) as running:
        yield running


@contextmanager
def or_skipped() -> Iterator[None]:
    """Skip the test if a service cannot run here, or in CI fail it."""
    try:
        yield
    except ServiceError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def hosts(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Hosts]:
    """Moves this process to the login node, so tests that use it need a process of their own."""
    with ExitStack() as stack:
        with or_skipped():
            entered = stack.enter_context(Hosts(tmp_path_factory.mktemp("hosts")))
        yield entered


@pytest.fixture(scope="session")
def federation(hosts: Hosts) -> Iterator[Federation]:
    with Federation(hosts) as running:
        yield running


@pytest.fixture(scope="session")
def secure_federation(hosts: Hosts) -> Iterator[Federation]:
    with Federation(hosts, has_logins=True) as running:
        yield running


@pytest.fixture(scope="session")
def kdc(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kdc]:
    with Kdc(tmp_path_factory.mktemp("kdc")).running() as running:
        yield running


@pytest.fixture(scope="session")
def test_data() -> Path:
    """The directory of public ROOT files from scikit-hep-testdata."""
    named = os.environ.get("HEPDECK_TEST_DATA")
    if not named:
        end = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        end("HEPDECK_TEST_DATA does not name a directory of scikit-hep-testdata files")
    directory = Path(named).absolute()
    if not directory.is_dir():
        pytest.fail(f"HEPDECK_TEST_DATA names {directory}, which is not a directory")
    return directory
