"""A courier on a scheduler that someone else runs. Its workers are in this process, so they share os.environ."""

import asyncio
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from distributed import Client, Scheduler, Worker

from hepdeck_backends import tls
from hepdeck_backends.credentials import Courier
from hepdeck_backends.credentials.delivery import Locker
from hepdeck_testbed.credentials import token

pytestmark = pytest.mark.slow

FIRST, SECOND = token(4_000_000_000), token(4_000_000_001)


@pytest.fixture
def source(tmp_path, monkeypatch):
    (file := tmp_path / "source").write_bytes(FIRST)
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(file))
    return file


@asynccontextmanager
async def attached(tmp_path, protocol="tls"):
    tls.write_new_key(tmp_path / "tls.pem")
    security = tls.security(tmp_path / "tls.pem") if protocol == "tls" else None
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": protocol, "security": security}
    async with (
        Scheduler(dashboard=False, **place) as scheduler,
        Worker(scheduler.address, nthreads=1, local_directory=tmp_path, **place),
        Client(scheduler.address, security=security, asynchronous=True, set_as_default=False) as client,
    ):
        courier = Courier(client)
        try:
            yield scheduler, client, courier
        finally:
            await courier.close()


async def turn_until(courier, condition):
    async with asyncio.timeout(60):
        while not condition():
            await courier.turn()
            await asyncio.sleep(0.01)


def plugins(scheduler):
    return [name for name in scheduler.worker_plugins if name.startswith("hepdeck")]


def copies(tmp_path):
    return [file.read_bytes() for file in tmp_path.rglob("credentials-*/*")]


def test_a_renewal_is_never_seen_half_done_and_detaching_leaves_the_worker_as_it_was(tmp_path, source, monkeypatch):
    async def story():
        async with attached(tmp_path) as (scheduler, _, courier):
            monkeypatch.setenv("BEARER_TOKEN", "the-workers-own")
            before = dict(os.environ)
            await turn_until(courier, lambda: os.environ["BEARER_TOKEN"] == "")
            copy = Path(os.environ["BEARER_TOKEN_FILE"])
            with copy.open("rb") as opened_earlier:  # noqa: ASYNC230
                source.write_text("half written")
                await turn_until(courier, lambda: courier.statuses[0].problem)
                assert (copies(tmp_path), courier.statuses[0].expires) == ([FIRST], 4_000_000_000)
                source.write_bytes(SECOND)
                await turn_until(courier, lambda: copy.read_bytes() != FIRST)
                assert (opened_earlier.read(), copies(tmp_path)) == (FIRST, [SECOND])
            await courier.close()
            assert (copy.parent.exists(), dict(os.environ), plugins(scheduler)) == (False, before, [])

    asyncio.run(story())


def test_credentials_are_taken_back_when_their_sender_vanishes(tmp_path, source):
    async def story():
        async with attached(tmp_path) as (scheduler, client, courier):
            await turn_until(courier, lambda: copies(tmp_path))
            await client.close()
            await turn_until(courier, lambda: not copies(tmp_path))
            assert plugins(scheduler) == []

    asyncio.run(story())


def test_nothing_is_sent_without_tls(tmp_path, source):
    async def story():
        async with attached(tmp_path, "tcp") as (scheduler, _, courier):
            await turn_until(courier, lambda: courier.statuses and courier.statuses[0].problem)
            assert "not encrypted" in courier.statuses[0].problem
            assert (plugins(scheduler), copies(tmp_path)) == ([], [])

    asyncio.run(story())


def test_a_worker_that_cannot_store_them_is_a_problem_and_no_error(tmp_path, source, monkeypatch, caplog):
    def full_disk(self, contents):
        raise OSError(28, "No space left on device")

    async def story():
        async with attached(tmp_path) as (_, _, courier):
            await turn_until(courier, lambda: courier.statuses and courier.statuses[0].problem)
            return courier.statuses[0].problem

    monkeypatch.setattr(Locker, "hold", full_disk)
    assert asyncio.run(story()) == "It has not reached every worker: No space left on device."
    assert FIRST.decode() not in caplog.text


def test_a_worker_without_hepdeck_joins_unharmed_and_logs_no_secret(tmp_path, source):
    (tmp_path / "hepdeck_backends.py").write_text("raise ImportError")
    key = tmp_path / "tls.pem"
    command = ["dask", "worker", "--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    command += [f"--tls-{part}={key}" for part in ("ca-file", "cert", "key")]
    command += ["--name=bare", f"--local-directory={tmp_path}"]

    async def story():
        async with attached(tmp_path) as (scheduler, client, courier):
            await turn_until(courier, lambda: copies(tmp_path))
            bare = await asyncio.create_subprocess_exec(
                *command, scheduler.address, env=os.environ | {"PYTHONPATH": str(tmp_path)}, stderr=subprocess.PIPE
            )
            try:
                assert await asyncio.wait_for(client.submit(abs, -3, workers=["bare"]), 60) == 3
                source.write_bytes(SECOND)
                await turn_until(courier, lambda: copies(tmp_path) == [SECOND])
            finally:
                if bare.returncode is None:
                    bare.terminate()
                _, log = await bare.communicate()
            return log

    log = asyncio.run(story())
    assert (b"hepdeck-credentials-parcel" in log, FIRST in log, SECOND in log) == (True, False, False)
