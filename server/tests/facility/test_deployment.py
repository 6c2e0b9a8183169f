import asyncio
import configparser
import os
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from hepdeck_server.facility import audit, database
from hepdeck_server.facility.database import Database, StateError
from hepdeck_testbed.services.facility_app import HEPDECK
from hepdeck_testbed.waiting import until

DEPLOY = Path(__file__).parents[3] / "docs/deploy"


@pytest.fixture
def path(tmp_path):
    with closing(Database(tmp_path / "facility.sqlite")) as made:
        asyncio.run(made.write(audit.record, "ada", "pin", "shared"))
    return tmp_path / "facility.sqlite"


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    """Add a version to the migrations, and return the path of its script."""
    shutil.copytree(database._MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(database, "_MIGRATIONS", tmp_path / "migrations")
    monkeypatch.setattr(database, "VERSION", database.VERSION + 1)
    (folder := tmp_path / f"migrations/{database.VERSION}").mkdir()
    return folder / "1.sql"


def test_a_migration_is_whole_or_undone(path, next_release):
    next_release.write_text("UPDATE audit SET actor = actor || '!'; SELECT nonsense;")
    with pytest.raises(StateError):
        Database(path)
    next_release.write_text("UPDATE audit SET actor = actor || '?';")
    for _ in range(2):
        Database(path).close()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT actor FROM audit").fetchall() == [("ada?",)]


def test_a_newer_database_is_left_as_it_is(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {database.VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(StateError, match="from a newer hepdeck"):
        Database(path)
    assert path.read_bytes() == before


def test_a_token_works_until_it_is_removed_and_is_not_stored(facility):
    def token(*arguments):
        return subprocess.check_output([*HEPDECK, "facility", "token", *arguments], env=os.environ | facility.variables)

    facility.tokens["erin"] = token("add", "erin", "--admin").decode().strip()
    assert facility.call("erin", "GET", "/api/me")["caller"]["role"] == "admin"
    assert not any(facility.tokens["erin"].encode() in each.read_bytes() for each in facility.database.parent.iterdir())
    token("remove", "erin")
    assert facility.request("erin", "GET", "/api/caches").status_code == 401


def test_the_apps_own_agent_gets_its_token_and_storage_keys_but_no_secret_of_the_hub(session_secrets, own_facility):
    own_facility.tier("shared")
    (agent,) = psutil.Process(own_facility.process.pid).children()
    assert [value for value in agent.environ().values() if "hush" in value] == ["hush-storage"]
    assert "HEPDECK_FACILITY_TOKEN" in agent.environ()


def test_the_commands_of_the_systemd_units_serve_with_their_bare_environment(own_facility, tmp_path):
    def start(name, **variables):
        text = (DEPLOY / name).read_text().replace("/opt/hepdeck", os.environ["CONDA_PREFIX"]).replace("%i", "ssd")
        unit = configparser.ConfigParser(interpolation=None)
        unit.read_string(text)
        variables |= dict(each.split("=", 1) for each in shlex.split(unit["Service"]["Environment"]))
        variables |= own_facility.variables | {"HOME": str(tmp_path)}
        return subprocess.Popen(shlex.split(unit["Service"]["ExecStart"]), env=variables, cwd="/")

    own_facility.stop()
    token = own_facility.tokens["node1"]
    with (
        start("hepdeck-facility.service") as app,
        start("hepdeck-agent@.service", HEPDECK_FACILITY_TOKEN=token) as agent,
    ):
        try:
            own_facility.process = app
            until(own_facility.answers)
            assert own_facility.tier("ssd")["problem"] is None
        finally:
            agent.terminate()
            app.terminate()
    assert app.returncode == 0
