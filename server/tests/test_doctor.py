import json
import os
import socket
import subprocess

import pytest

from hepdeck_testbed.services import credentials


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    return tmp_path / "config.toml"


def run(*arguments, **variables):
    """Run `hepdeck`, and return its exit code and its output with whitespace collapsed."""
    done = subprocess.run(
        ["hepdeck", *arguments], env=os.environ | variables, capture_output=True, text=True, check=False
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_doctor_shows_files_profiles_caches_and_expiry_but_no_secret(config, tmp_path):
    config.write_text('hide=["ssh"]\n[profiles.p]\nbackend="local"\n[caches.c]\ndirectory="/c/{node}"\nlimit="2GB"')
    (tmp_path / "proxy").write_bytes(credentials.proxy(expires=1_000_000_000))
    token = credentials.token(expires=4_000_000_000).decode()
    code, output = run("doctor", X509_USER_PROXY=str(tmp_path / "proxy"), BEARER_TOKEN=token)
    assert code == 0
    for expected in (
        "ok ROOT 6.",
        "ok libclang",
        "ok The cache's plug-in, for XRootD",
        "ok The lab extension hepdeck",
        f"ok private: {tmp_path}/cache/journal",
        "system: /etc/hepdeck/config.toml",
        f"ok user: {config}",
        "ok p, a profile of local",
        "hidden ssh",
        "ok c: /c/{node}, up to 2.0 GB",
        "It expired at 2001-09-09 01:46 UTC",
        "absent Kerberos ticket",
        "at 2096-10-02 07:06 UTC",
    ):
        assert expected in output
    assert token not in output


def test_doctor_names_every_fault_and_exits_1(config):
    config.write_text('hide=["shh"]\n[profiles.p]\nbackend="locl"\n[caches.c]\ndirectory="/c"\nlimt="2GB"')
    code, output = run("doctor")
    assert (code, output.count("FAULT")) == (1, 3)
    assert all(f"Did you mean {word!r}" in output for word in ("ssh", "local", "limit"))
    assert "ok local" in output


def test_doctor_goes_on_after_a_file_that_does_not_parse(config):
    config.write_text("\n[profiles.p\n")
    code, output = run("doctor")
    assert (code, "line 2" in output, "Credentials" in output) == (1, True, True)


def faults(**variables):
    """Return the details of the faults that `hepdeck doctor` finds, by subject."""
    done = subprocess.run(["hepdeck", "doctor", "--json"], env=os.environ | variables, capture_output=True, check=False)
    findings = [finding for section in json.loads(done.stdout)["sections"] for finding in section["findings"]]
    found = {each["subject"].partition(":")[0]: each["detail"] for each in findings if each["state"] == "FAULT"}
    assert done.returncode == bool(found)
    return found


def test_doctor_says_how_to_fix_software_extensions_backends_and_caches(config, tmp_path):
    for name, text in {
        "old/ROOT.py": '__version__ = "6.32/08"',
        "old/clang/__init__.py": "",
        "old/clang/cindex.py": 'class Index:\n  def create(): raise OSError("libclang.so: cannot open")',
        "jupyter/jupyter_server_config.json": '{"ServerApp": {"jpserver_extensions": {"hepdeck_server": false}}}',
        "jupyter/labconfig/page_config.json": '{"disabledExtensions": {"hepdeck": true}}',
        **{f"bin/{name}": "#!/bin/sh\necho No controller >&2; exit 1" for name in ("sbatch", "squeue", "scancel")},
        "taken": "",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o700)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        config.write_text(
            f'[caches.disk]\ndirectory="{tmp_path}/taken"\n[caches.proxy.xcache]\nurl="root://{address}"\n'
            f'[caches.store.bucket]\nurl="s3://cache"\nendpoint="http://{address}"'
        )
        found = faults(
            PYTHONPATH=str(tmp_path / "old"),
            JUPYTER_CONFIG_DIR=str(tmp_path / "jupyter"),
            JUPYTER_PREFER_ENV_PATH="0",
            PATH=f"{tmp_path}/bin:{os.environ['PATH']}",
        )
    expected = {
        "ROOT": "ROOT 6.32/08 is too old: hepdeck works with ROOT 6.38 and 6.40. Use an environment",
        "libclang, which reads your C++": "libclang.so: cannot open\nInstall conda-forge's python-clang, or run: pip",
        "The server extension": "jupyter server extension enable hepdeck_server",
        "The lab extension hepdeck": "jupyter labextension enable hepdeck",
        "slurm": "No controller",
        "disk": "Give a directory",
        "proxy": "does not answer",
        "store": "AWS_ACCESS_KEY_ID",
    }
    assert found.keys() == expected.keys()
    assert {subject: found[subject] for subject, words in expected.items() if words not in found[subject]} == {}


def test_exec_takes_a_named_cache(config, tmp_path):
    config.write_text(f'[caches.ssd]\ndirectory="{tmp_path}/{{node}}-{{worker}}"')
    assert run("exec", "--cache", "ssd", "--", "true")[0] == 0
    assert (tmp_path / f"{socket.gethostname()}-0").is_dir()
