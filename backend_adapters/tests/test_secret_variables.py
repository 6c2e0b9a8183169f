import os

import psutil
import pytest

import hepdeck
from hepdeck_backends.adapters.spark.backend import SparkBackend
from hepdeck_backends.credentials.secret_variables import secret_names, secrets_hidden
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.services import credentials


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JPY_API_TOKEN", "abc"),
        ("JPY_COOKIE_SECRET", "abc"),
        ("CONFIGPROXY_AUTH_TOKEN", "abc"),
        ("HEPDECK_FACILITY_TOKEN", "abc"),
        ("HEPDECK_SIGNING_KEY", "abc"),
        ("DASK_GATEWAY__AUTH__KWARGS__PASSWORD", "abc"),
        ("AWS_SECRET_ACCESS_KEY", "/starts/like/a/path"),
        ("PGPASSWORD", "12345678"),
        ("wandb_api_key", "abc"),
        ("PLOTS_KEY", "9f86d081884c7d659a2feaa0c55ad015"),
        ("DATABASE_URL", "postgres://me:abc@db/runs"),
        ("JUPYTER_SERVER_URL", "http://localhost:8888/?token=abc"),
        ("NOTEBOOK_ARGS", "--IdentityProvider.token=abc"),
        ("OIDC", credentials.token(expires=4_000_000_000).decode()),
        ("GRID", credentials.proxy(expires=4_000_000_000).decode()),
    ],
    ids=lambda text: "" if len(text) > 40 else text,
)
def test_a_secret_is_known_by_its_name_or_its_form(name, value):
    assert secret_names({name: value, "HOME": "/home/abc"}) == {name}


def test_settings_and_places_are_no_secrets(tmp_path):
    settings = {
        "BEARER_TOKEN_FILE": "/none",
        "X509_USER_PROXY": "/tmp/x509up_u1000",
        "X509_USER_KEY": "/home/me/.globus/userkey.pem",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path),
        "KRB5CCNAME": "KEYRING:persistent:1000",
        "TOKENIZERS_PARALLELISM": "maybe",
        "MAX_TOKENS": "512",
        "SAMPLE_KEY": "TTToSemiLeptonic_TuneCP5_13TeV",
        "RECO_PASS": "pass2",
        "OLDPWD": "/gone",
        "RUCIO_AUTH_TYPE": "x509_proxy",
        "XrdSecPROTOCOL": "ztn,gsi",
        "https_proxy": "http://squid.example.org:3128",
        "ORIGIN": "root://me@eos.example.org:1094//eos/a@b.root",
    }
    assert secret_names(settings) == set()


@pytest.mark.usefixtures("session_secrets")
def test_hidden_secrets_come_back():
    before = dict(os.environ)
    with secrets_hidden(keeping=("S3_",)):
        assert [value for value in os.environ.values() if "hush" in value] == ["hush-storage"]
    assert os.environ == before


@pytest.mark.slow
@pytest.mark.usefixtures("session_secrets")
def test_a_local_worker_inherits_settings_and_storage_keys_but_no_other_secret():
    with hepdeck.start("local", workers=1, cache="off") as cluster:
        cluster.wait()
        inherited = psutil.Process(cluster.client.submit(os.getpid).result()).environ()
    assert [value for value in inherited.values() if "hush" in value] == ["hush-storage"]
    assert inherited["SAMPLE_KEY"] == "ttbar2018"


@pytest.mark.slow
@pytest.mark.usefixtures("session_secrets")
def test_a_local_sparks_processes_inherit_storage_keys_but_no_other_secret():
    if why := SparkBackend.unavailable():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)
    with hepdeck.start("spark", master="local[1]", cache="off") as cluster:
        cluster.wait()
        processes = ClusterDirectory(cluster.name).read().supervisor().children(recursive=True)
        workers = [each for each in processes if each.status() != "zombie" and "pyspark.daemon" in each.cmdline()]
        assert {value for each in workers for value in each.environ().values() if "hush" in value} == {"hush-storage"}
