import sys

import pytest

from hepdeck_backends.adapters import gateway
from hepdeck_backends.adapters.existing import ExistingOptions
from hepdeck_model.errors import ClusterError, InputError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a scheduler's address"),
        ({"address": "a:1", "gateway_cluster": "b"}, "either a scheduler's address"),
        ({"address": "http://a:8787"}, "address: write tcp://host:port"),
        ({"address": "a:99999"}, "address: write tcp://host:port"),
        ({"address": "tcp://a:1", "tls_ca_file": "ca", "tls_cert": "cert"}, "starts with tls://"),
        ({"address": "tls://a:1", "tls_key": "key"}, "both tls_ca_file and tls_cert"),
        ({"gateway_cluster": "b", "tls_cert": "cert"}, "hands out its own keys"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        ExistingOptions.checked(options)


@pytest.mark.parametrize(
    "options",
    [
        {"gateway_cluster": "b", "gateway": "https://me:hush@a"},
        {"gateway_cluster": "b", "gateway": "https://a/?token=hush"},
        {"address": "tls://me:hush@a:1"},
    ],
)
def test_a_secret_in_an_address_is_refused_and_not_repeated(options):
    with pytest.raises(InputError) as refusal:
        ExistingOptions.checked(options)
    assert "hush" not in str(refusal.value)


def test_fields_that_a_form_leaves_empty_are_unset():
    empty = dict.fromkeys(("tls_ca_file", "tls_cert", "tls_key", "gateway"), "")
    assert ExistingOptions.checked({"address": "a:1", **empty}) == ExistingOptions(address="a:1")


def test_without_the_gateway_client_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask_gateway", None)
    with pytest.raises(ClusterError, match="pip install dask-gateway"):
        gateway.locate(None, "b")
