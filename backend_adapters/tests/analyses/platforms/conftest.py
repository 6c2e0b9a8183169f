"""One cluster on each backend. Each starts when it is first needed, and all tests share it."""

import pytest

import hepdeck
from hepdeck_testbed.platforms import aws_lambda, oscar, spark
from hepdeck_testbed.services.credentials import token


@pytest.fixture(scope="session")
def oscar_site(tmp_path_factory, hepdeck_home):
    with oscar.serving(tmp_path_factory.mktemp("oscar")) as site, pytest.MonkeyPatch.context() as patch:
        for name, value in site.minio.environment.items():
            patch.setenv(name, value)
        yield site


@pytest.fixture(scope="session")
def lambda_site(tmp_path_factory, oscar_site):
    with aws_lambda.serving(tmp_path_factory.mktemp("lambda"), oscar_site.minio) as site:
        yield site


@pytest.fixture(scope="session")
def token_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("credentials") / "token"
    file.write_bytes(token(4_000_000_000))
    return file


@pytest.fixture(scope="session")
def on_dask(cluster):
    return cluster


@pytest.fixture(scope="session")
def on_spark(tmp_path_factory):
    """A Spark cluster under a standalone master, with a cache for each of its two executors."""
    directory = tmp_path_factory.mktemp("spark")
    with (
        spark.standalone(directory) as options,
        hepdeck.start("spark", cache=directory / "cache-{worker}", **options) as cluster,
    ):
        cluster.wait(2)
        yield cluster


@pytest.fixture(scope="session")
def on_lambda(lambda_site, token_file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BEARER_TOKEN_FILE", str(token_file))
        cluster = hepdeck.start("lambda", **lambda_site.deploy())
    with cluster:
        cluster.wait()
        yield cluster


@pytest.fixture(scope="session")
def on_oscar(oscar_site):
    with hepdeck.start("oscar", resend_seconds=6, **oscar_site.options) as cluster:
        yield cluster
