import pytest

from hepdeck_backends.adapters.platforms.sealed_bucket import SealedBucket
from hepdeck_testbed.services.minio import Minio


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def bucket(minio):
    return SealedBucket(minio.client, minio.make_bucket(), b"the key")
