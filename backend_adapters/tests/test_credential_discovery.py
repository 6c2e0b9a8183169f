import os
import time

import pytest

from hepdeck_backends.credentials import finder
from hepdeck_backends.credentials.finder import CredentialFinder
from hepdeck_testbed.services.credentials import proxy, token

LATER = 4_000_000_000
UID = os.geteuid()


@pytest.fixture
def look(tmp_path, monkeypatch, kdc):
    """A function that finds credentials with only the given variables, and with `tmp_path` in place of /tmp."""
    monkeypatch.setattr(finder, "DEFAULT_DIRECTORY", tmp_path)
    base = {"PATH": os.environ["PATH"], "KRB5_CONFIG": kdc.configuration}
    return lambda **variables: CredentialFinder({name: str(value) for name, value in (base | variables).items()}).look()


def test_a_proxy_expires_with_the_first_of_its_chain(look, tmp_path):
    assert look() == {}
    (tmp_path / f"x509up_u{UID}").write_bytes(proxy(LATER))
    (tmp_path / "named").write_bytes(proxy(LATER, issuer_expires=LATER - 7))
    assert look()["x509"].expires == LATER
    assert look(X509_USER_PROXY=tmp_path / "named")["x509"].expires == LATER - 7
    assert look(X509_USER_PROXY=tmp_path / "absent") == {}


def test_tokens_are_discovered_in_wlcg_order_and_empty_ones_passed_over(look, tmp_path):
    (tmp_path / "run").mkdir()
    files = [tmp_path / "named", tmp_path / f"run/bt_u{UID}", tmp_path / f"bt_u{UID}"]
    for step, file in enumerate(files, 1):
        file.write_bytes(token(LATER + step) + b"\r\n")
    places = {"BEARER_TOKEN_FILE": files[0], "XDG_RUNTIME_DIR": tmp_path / "run"}
    assert look(BEARER_TOKEN=token(LATER).decode(), **places)["token"].expires == LATER
    for step, file in enumerate(files, 1):
        assert look(BEARER_TOKEN=" ", **places)["token"].expires == LATER + step
        file.write_text("\n")
    assert look(**places) == {}


def test_a_file_takes_over_from_an_expired_variable_but_not_from_a_deleted_file(look, tmp_path):
    assert look(BEARER_TOKEN=token(1).decode())["token"].expires == 1
    (tmp_path / f"bt_u{UID}").write_bytes(token(LATER))
    assert look(BEARER_TOKEN=token(1).decode())["token"].expires == LATER
    assert look(BEARER_TOKEN_FILE=tmp_path / "deleted") == {}


def test_a_token_that_is_no_jwt_is_taken_without_an_expiry(look):
    found = look(BEARER_TOKEN="zteos64:opaque%3d")["token"]
    assert (found.content, found.expires, found.problem) == (b"zteos64:opaque%3d", None, None)
    assert "opaque" not in repr(found)


@pytest.mark.parametrize("form", ["{}/cache", "FILE:{}/cache", "DIR:{}"])
def test_a_ticket_from_a_real_kdc_is_read_or_copied_with_its_expiry(look, kdc, tmp_path, form):
    name = form.format(tmp_path)
    before = int(time.time())
    kdc.kinit(name, hours=3)
    found = look(KRB5CCNAME=name)["kerberos"]
    assert before - 1 <= found.expires - 3 * 3600 <= time.time()
    assert look(KRB5CCNAME=name)["kerberos"] == found  # or each look would count as a renewal


def test_the_default_ticket_cache_is_the_one_that_kerberos_is_configured_with(look, kdc, tmp_path):
    (tmp_path / "krb5.conf").write_text(f"[libdefaults]\ndefault_ccache_name = FILE:{tmp_path}/configured\n")
    kdc.kinit(f"{tmp_path}/configured", hours=1)
    assert look(KRB5_CONFIG=tmp_path / "krb5.conf")["kerberos"].content == (tmp_path / "configured").read_bytes()


def test_without_the_tools_only_file_caches_are_found(look, kdc, tmp_path):
    kdc.kinit(f"{tmp_path}/krb5cc_{UID}", hours=1)
    assert look(PATH=tmp_path)["kerberos"].place == f"{tmp_path}/krb5cc_{UID}"
    assert "klist does not run" in look(PATH=tmp_path, KRB5CCNAME=f"DIR:{tmp_path}")["kerberos"].problem


def test_a_half_written_ticket_cache_is_a_problem(look, kdc, tmp_path):
    kdc.kinit(str(cache := tmp_path / "cache"), hours=1)
    cache.write_bytes(cache.read_bytes()[:-20])
    assert look(KRB5CCNAME=cache)["kerberos"].problem == f"{cache} is cut short."


@pytest.mark.parametrize("variable", ["X509_USER_PROXY", "KRB5CCNAME", "BEARER_TOKEN_FILE"])
def test_what_is_no_credential_is_explained_without_being_quoted(look, tmp_path, variable):
    (tmp_path / "text").write_text("my secret words")
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "text", tmp_path / "pipe", tmp_path):
        (found,) = look(**{variable: path}).values()
        assert (found.content, found.problem.startswith(f"{path} "), "secret" in found.problem) == (b"", True, False)


def test_another_users_file_at_a_default_place_is_not_taken(look, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: UID + 1)
    (tmp_path / f"x509up_u{UID + 1}").write_bytes(proxy(LATER))
    (tmp_path / f"bt_u{UID + 1}").write_bytes(token(LATER))
    assert [(each.content, "another user" in each.problem) for each in look().values()] == [(b"", True)] * 2
