import pytest

from hepdeck_backends.platforms.vault import Vault
from hepdeck_testbed.minio import Minio


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def vault(minio):
    return Vault(minio.client, minio.make_bucket(), b"the key")
