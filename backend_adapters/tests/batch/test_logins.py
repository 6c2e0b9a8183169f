"""Batch workers that read grid storage over TLS, with nothing but the credentials that were forwarded to them."""

import threading
import time

import pytest

import hepdeck
from hepdeck_testbed.federation.servers import MEMBER
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.parametrize("system", ["slurm"], indirect=True)]


def test_a_proxy_a_token_that_is_renewed_in_a_run_and_a_stranger(
    hosts, secure_federation, start, squares, origin, reuse, monkeypatch, tmp_path_factory
):
    federation, authority, own = secure_federation, secure_federation.authority, tmp_path_factory.mktemp("credentials")
    for number in range(1, 9):
        federation.put(f"{number}.root", (origin.directory / f"{number}.root").read_bytes())
    urls = [federation.url(f"{number}.root") for number in range(1, 9)]
    monkeypatch.setenv("X509_CERT_DIR", str(authority.folder))
    monkeypatch.setenv("X509_USER_PROXY", str(own / "proxy"))
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(own / "token"))

    def log_in(kind, content):
        (own / "new").touch(mode=0o600)
        (own / "new").write_bytes(content)
        (own / "new").replace(own / kind)
        (own / {"proxy": "token", "token": "proxy"}[kind]).unlink(missing_ok=True)

    def await_arrival(kind):
        def held():
            import os
            from pathlib import Path

            paths = (Path(os.environ.get(name, "")) for name in ("X509_USER_PROXY", "BEARER_TOKEN_FILE"))
            return [path.read_bytes() for path in paths if path.is_file()]

        until(lambda: list(cluster.client.run(held).values()) == [[(own / kind).read_bytes()]])

    log_in("proxy", authority.proxy(MEMBER))
    with hosts.hiding(own):
        cluster = start(cache=None)
        frame = cluster.RDataFrame("Events", [*urls[:-1], federation.url("8*.root", "a")])
        assert frame.Filter("square % 2 == 0").Sum("square").GetValue() == 1_200_000

        # Each file takes 2 s, so the first token expires before the run ends.
        slow = cluster.RDataFrame("Events", urls, reuse=False).Define(
            "slowly", "if (rdfentry_ % 10000 == 0) gSystem->Sleep(2000); return square;"
        )
        log_in("token", authority.token(seconds=20))
        expiry = time.time() + 20
        await_arrival("token")
        telemetry = Telemetry(cluster.name)

        def renew():
            until(lambda: any(task.kind == "chunk" for task in telemetry.tasks()))
            log_in("token", authority.token())

        time.sleep(max(0.0, expiry - 15 - time.time()))
        (renewal := threading.Thread(target=renew)).start()
        assert slow.Sum("slowly").GetValue() == 2_040_000
        renewal.join()
        assert (max(task.started for task in telemetry.tasks()) > expiry, cluster.last_run.hit_rate) == (True, 1)

        log_in("proxy", authority.proxy("stranger"))
        await_arrival("proxy")
        with pytest.raises(hepdeck.Error, match="3010"):
            frame.Filter("square % 2 == 0").Sum("square").GetValue()
        assert (cluster.last_run.bytes_from_cache, cluster.last_run.reuse.from_results) == (0, 0)
