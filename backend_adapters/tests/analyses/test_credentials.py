import os
from pathlib import Path

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.services.credentials import proxy, token
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

LATER = 4_000_000_000
# What an XRootD client does: the variable if it is not empty, and else the file.
TOKEN_IN_CPP = """
std::string text = std::getenv("BEARER_TOKEN") ? std::getenv("BEARER_TOKEN") : "";
if (text.empty()) std::ifstream(std::getenv("BEARER_TOKEN_FILE")) >> text;
double sum = 0;
for (char letter : text) sum += letter;
return sum;
"""


def test_credentials_reach_workers_and_their_cpp_are_renewed_and_are_removed(root, kdc, tmp_path, monkeypatch):
    def held():
        """Return, by variable, the file, its mode, its directory's mode, and its content."""
        names = ("X509_USER_PROXY", "KRB5CCNAME", "BEARER_TOKEN_FILE")
        files = {name: Path(os.environ[name].removeprefix("FILE:")) for name in names}
        return {
            name: (file, file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777, file.read_bytes())
            for name, file in files.items()
        }

    def seen_by_cpp():
        return cluster.RDataFrame(4).Define("sum", TOKEN_IN_CPP).Mean("sum").GetValue()

    def expiries():
        return {each.kind: each.expires for each in blocking(clusters.status(cluster.name)).credentials}

    sources = {name: tmp_path / name for name in ("X509_USER_PROXY", "KRB5CCNAME", "BEARER_TOKEN_FILE")}

    def log_in(hours):
        sources["X509_USER_PROXY"].write_bytes(proxy(LATER + hours))
        sources["BEARER_TOKEN_FILE"].write_bytes(token(LATER - hours))
        kdc.kinit(str(sources["KRB5CCNAME"]), hours)
        return {name: file.read_bytes() for name, file in sources.items()}

    first = log_in(1)
    monkeypatch.chdir(tmp_path)
    for name in sources:
        monkeypatch.setenv(name, name)  # relative, as is the configuration's
    monkeypatch.setenv("HEPDECK_CONFIG", "site.toml")
    Path("site.toml").write_text('[profiles.stale]\nbackend = "local"\nsetup = "export BEARER_TOKEN=stale"')

    with hepdeck.start("stale", workers=0, cache="off") as cluster:
        cluster.scale(1)
        copies = cluster.client.submit(held, pure=False).result()  # the first task of a worker that joins later
        assert {name: copy[1:] for name, copy in copies.items()} == {n: (0o600, 0o700, first[n]) for n in sources}
        assert seen_by_cpp() == sum(first["BEARER_TOKEN_FILE"])
        before = expiries()

        second = log_in(3)
        until(lambda: {name: copy[0].read_bytes() for name, copy in copies.items()} == second)
        assert seen_by_cpp() == sum(second["BEARER_TOKEN_FILE"])
        after = expiries()
        assert (after["x509"], after["token"], after["kerberos"] > before["kerberos"]) == (LATER + 3, LATER - 3, True)

        sources["X509_USER_PROXY"].unlink()
        until(lambda: not copies["X509_USER_PROXY"][0].exists())
        assert set(expiries()) == {"kerberos", "token"}
        assert first["BEARER_TOKEN_FILE"].decode() not in str(clusters.logs(cluster.name, 1000))

        cluster.scale(0)
        until(lambda: not copies["KRB5CCNAME"][0].parent.exists())
