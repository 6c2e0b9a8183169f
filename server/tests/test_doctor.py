import os
import socket
import subprocess

import pytest

from hepdeck_testbed import credentials


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    return tmp_path / "config.toml"


def run(*arguments, **variables):
    """The exit code, and the output with its spacing evened out."""
    done = subprocess.run(
        ["hepdeck", *arguments], env=os.environ | variables, capture_output=True, text=True, check=False
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_doctor_shows_files_profiles_caches_and_expiry_but_no_secret(config, tmp_path):
    config.write_text('hide=["ssh"]\n[profiles.p]\nbackend="local"\n[caches.c]\ndirectory="/c/{node}"\nlimit="2GB"')
    (tmp_path / "proxy").write_bytes(credentials.proxy(expires=1_000_000_000))
    token = credentials.token(expires=4_000_000_000).decode()
    code, said = run("doctor", X509_USER_PROXY=str(tmp_path / "proxy"), BEARER_TOKEN=token)
    assert code == 0
    for expected in (
        "system: /etc/hepdeck/config.toml",
        f"ok user: {config}",
        "ok p, a profile of local",
        "hidden ssh",
        "ok c: /c/{node}, up to 2.0 GB",
        "It expired at 2001-09-09 01:46 UTC",
        "absent Kerberos ticket",
        "at 2096-10-02 07:06 UTC",
    ):
        assert expected in said
    assert token not in said


def test_doctor_names_every_fault_and_exits_1(config):
    config.write_text('hide=["shh"]\n[profiles.p]\nbackend="locl"\n[caches.c]\ndirectory="/c"\nlimt="2GB"')
    code, said = run("doctor")
    assert (code, said.count("FAULT")) == (1, 3)
    assert all(f"Did you mean {word!r}" in said for word in ("ssh", "local", "limit"))
    assert "ok local" in said


def test_doctor_goes_on_after_a_file_that_does_not_parse(config):
    config.write_text("\n[profiles.p\n")
    code, said = run("doctor")
    assert (code, "line 2" in said, "Credentials" in said) == (1, True, True)


def test_exec_takes_a_named_cache(config, tmp_path):
    config.write_text(f'[caches.ssd]\ndirectory="{tmp_path}/{{node}}-{{worker}}"')
    assert run("exec", "--cache", "ssd", "--", "true")[0] == 0
    assert (tmp_path / f"{socket.gethostname()}-0").is_dir()
