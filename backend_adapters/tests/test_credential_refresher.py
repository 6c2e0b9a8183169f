"""The credential refresher, on an existing scheduler whose workers are in this process and share os.environ."""

import asyncio
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import Client, Scheduler, Worker

from hepdeck_backends.credentials.delivery import CredentialStore, DaskSender
from hepdeck_backends.credentials.refresher import CredentialRefresher
from hepdeck_backends.transport import tls
from hepdeck_cache.bucket import access
from hepdeck_cache.bucket.tier import Bucket
from hepdeck_testbed.services.credentials import token

pytestmark = pytest.mark.slow

FIRST, SECOND = token(4_000_000_000), token(4_000_000_001)


@pytest.fixture
def source(tmp_path, monkeypatch):
    (file := tmp_path / "source").write_bytes(FIRST)
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(file))
    return file


@asynccontextmanager
async def attached(tmp_path, protocol="tls", tier=None):
    tls.write_new_key(tmp_path / "tls.pem")
    security = tls.security(tmp_path / "tls.pem") if protocol == "tls" else None
    listening = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": protocol, "security": security}
    async with (
        Scheduler(dashboard=False, **listening) as scheduler,
        Worker(scheduler.address, nthreads=1, local_directory=tmp_path, **listening),
        Client(scheduler.address, security=security, asynchronous=True, set_as_default=False) as client,
    ):
        refresher = CredentialRefresher(DaskSender(client), tier)
        try:
            yield scheduler, client, refresher
        finally:
            await refresher.close()


async def tick_until(refresher, condition):
    async with asyncio.timeout(60):
        while not condition():
            await refresher.tick()
            await asyncio.sleep(0.01)


def plugins(scheduler):
    return [name for name in scheduler.worker_plugins if name.startswith("hepdeck")]


def copies(tmp_path):
    return [file.read_bytes() for file in tmp_path.rglob("credentials-*/*")]


def test_a_renewal_is_never_seen_half_done_and_detaching_leaves_the_worker_as_it_was(tmp_path, source, monkeypatch):
    async def scenario():
        async with attached(tmp_path) as (scheduler, _, refresher):
            monkeypatch.setenv("BEARER_TOKEN", "the-workers-own")
            before = dict(os.environ)
            await tick_until(refresher, lambda: os.environ["BEARER_TOKEN"] == "")
            copy = Path(os.environ["BEARER_TOKEN_FILE"])
            with copy.open("rb") as opened_earlier:  # noqa: ASYNC230
                source.write_text("half written")
                await tick_until(refresher, lambda: refresher.statuses[0].problem)
                assert (copies(tmp_path), refresher.statuses[0].expires) == ([FIRST], 4_000_000_000)
                source.write_bytes(SECOND)
                await tick_until(refresher, lambda: copy.read_bytes() != FIRST)
                assert (opened_earlier.read(), copies(tmp_path)) == (FIRST, [SECOND])
            await refresher.close()
            assert (copy.parent.exists(), dict(os.environ), plugins(scheduler)) == (False, before, [])

    asyncio.run(scenario())


@pytest.fixture
def aws(tmp_path, monkeypatch):
    """The user's AWS credentials file. No request is made."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.2:1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file := tmp_path / "aws"))
    file.write_text("[default]\naws_access_key_id = me\naws_secret_access_key = first\n")
    return file


def test_a_kerberos_ticket_that_htcondor_gave_the_job_stays(tmp_path, monkeypatch):
    (ticket := tmp_path / "user.cc").write_bytes(b"renewed by the site")
    monkeypatch.setenv("_CONDOR_SCRATCH_DIR", str(tmp_path))
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{ticket}")
    store, worker = CredentialStore(), SimpleNamespace(local_directory=tmp_path)
    store.setup(worker)
    store.update({"kerberos": b"the login's", "token": FIRST})
    seen = os.environ["KRB5CCNAME"], copies(tmp_path)
    store.teardown(worker)
    assert seen == (f"FILE:{ticket}", [FIRST])


def test_s3_keys_go_with_their_endpoint_and_are_renewed_and_withdrawn(tmp_path, aws):
    settings = Bucket.parse("s3://bucket")

    async def scenario():
        async with attached(tmp_path, tier=settings) as (_, _, refresher):
            await tick_until(refresher, lambda: access.FILE_VARIABLE in os.environ)
            copy = Path(os.environ[access.FILE_VARIABLE])
            assert copy.stat().st_mode & 0o777 == 0o600  # noqa: ASYNC240
            assert {b"HEPDECK_BUCKET_SECRET_KEY=first", b"HEPDECK_BUCKET_ENDPOINT=http://127.0.0.2:1"} < set(
                copies(tmp_path)[0].split(b"\0")
            )
            for_runners = Bucket(settings).variables()
            assert (for_runners[access.FILE_VARIABLE], for_runners["HEPDECK_BUCKET_SECRET_KEY"]) == (str(copy), "")
            assert [(status.kind, status.problem) for status in refresher.statuses] == [("s3", None)]
            aws.write_text(aws.read_text().replace("first", "second"))
            await tick_until(refresher, lambda: b"=second" in copy.read_bytes())
            aws.unlink()
            await tick_until(refresher, lambda: not copy.exists())

    asyncio.run(scenario())


@pytest.mark.parametrize("has_bucket", [True, False])
def test_s3_keys_are_sent_and_kept_from_jobs_only_for_a_bucket(tmp_path, source, aws, monkeypatch, has_bucket):
    for variable in access.SECRET_VARIABLES:
        monkeypatch.setenv(variable, "hush")

    async def scenario():
        async with attached(tmp_path, tier=Bucket.parse("s3://bucket") if has_bucket else None) as (_, _, refresher):
            await tick_until(refresher, lambda: "HEPDECK_CREDENTIALS_EDITION" in os.environ)
            return b"".join(copies(tmp_path)).count(b"hush"), list(os.environ.values()).count("hush")

    assert asyncio.run(scenario()) == ((3, 0) if has_bucket else (0, 3))


def test_credentials_are_withdrawn_when_their_sender_vanishes(tmp_path, source):
    async def scenario():
        async with attached(tmp_path) as (scheduler, client, refresher):
            await tick_until(refresher, lambda: copies(tmp_path))
            await client.close()
            await tick_until(refresher, lambda: not copies(tmp_path))
            assert plugins(scheduler) == []

    asyncio.run(scenario())


def test_nothing_is_sent_without_tls(tmp_path, source):
    async def scenario():
        async with attached(tmp_path, "tcp") as (scheduler, _, refresher):
            await tick_until(refresher, lambda: refresher.statuses and refresher.statuses[0].problem)
            assert "not encrypted" in refresher.statuses[0].problem
            assert (plugins(scheduler), copies(tmp_path)) == ([], [])

    asyncio.run(scenario())


def test_nothing_is_sent_if_a_worker_could_join_without_tls(tmp_path, source):
    async def scenario():
        async with attached(tmp_path) as (scheduler, _, refresher):
            await scheduler.listen("tcp://127.0.0.1:0")
            await tick_until(refresher, lambda: refresher.statuses and refresher.statuses[0].problem)
            assert "tcp://127.0.0.1" in refresher.statuses[0].problem
            assert (plugins(scheduler), copies(tmp_path)) == ([], [])

    asyncio.run(scenario())


def test_a_scheduler_that_runs_no_function_for_its_clients_still_passes_credentials_on(tmp_path, source):
    async def scenario():
        async with attached(tmp_path) as (scheduler, _, refresher):
            scheduler.blocked_handlers = ["run_function"]
            await tick_until(refresher, lambda: copies(tmp_path) == [FIRST])

    asyncio.run(scenario())


def test_a_worker_that_cannot_store_them_is_a_problem_and_no_error(tmp_path, source, monkeypatch, caplog):
    def full_disk(self, contents):
        raise OSError(28, "No space left on device")

    async def scenario():
        async with attached(tmp_path) as (_, _, refresher):
            await tick_until(refresher, lambda: refresher.statuses and refresher.statuses[0].problem)
            return refresher.statuses[0].problem

    monkeypatch.setattr(CredentialStore, "update", full_disk)
    assert asyncio.run(scenario()) == "It has not reached every worker: No space left on device."
    assert FIRST.decode() not in caplog.text


def test_a_worker_without_hepdeck_joins_unharmed_and_logs_no_secret(tmp_path, source):
    (tmp_path / "hepdeck_backends.py").write_text("raise ImportError")
    key = tmp_path / "tls.pem"
    command = ["dask", "worker", "--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    command += [f"--tls-{part}={key}" for part in ("ca-file", "cert", "key")]
    command += ["--name=bare", f"--local-directory={tmp_path}"]

    async def scenario():
        async with attached(tmp_path) as (scheduler, client, refresher):
            await tick_until(refresher, lambda: copies(tmp_path))
            bare = await asyncio.create_subprocess_exec(
                *command, scheduler.address, env=os.environ | {"PYTHONPATH": str(tmp_path)}, stderr=subprocess.PIPE
            )
            try:
                assert await asyncio.wait_for(client.submit(abs, -3, workers=["bare"]), 60) == 3
                source.write_bytes(SECOND)
                await tick_until(refresher, lambda: copies(tmp_path) == [SECOND])
            finally:
                if bare.returncode is None:
                    bare.terminate()
                _, log = await bare.communicate()
            return log

    log = asyncio.run(scenario())
    assert (b"hepdeck-credentials-parcel" in log, FIRST in log, SECOND in log) == (True, False, False)
