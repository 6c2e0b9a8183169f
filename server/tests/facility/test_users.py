"""What a user's own programs do with the facility."""

import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

import hepdeck
from hepdeck_server.cli.commands import app
from hepdeck_testbed.catalogues.opendata import OpenDataPortal
from hepdeck_testbed.waiting import until


def sign_in(monkeypatch, facility, who):
    monkeypatch.setenv("HEPDECK_CONFIG", str(facility.configuration))
    monkeypatch.setenv("HEPDECK_FACILITY_TOKEN", facility.tokens[who])


def command(*arguments):
    result = CliRunner().invoke(app, ["dataset", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_second_user_sees_what_the_first_has_cached_and_cannot_delete_it(facility, monkeypatch, tmp_path):
    urls = [*facility.fill(5000), facility.relay.url("never-read.root")]
    (tmp_path / "list.txt").write_bytes("\ufeff# muons\r\n{}\r\n\r\n '{}',\r\n".format(*urls).encode())
    sign_in(monkeypatch, facility, "alice")
    command("import", tmp_path / "list.txt", "--name", "µµ 2012", "--tree", "Events")

    sign_in(monkeypatch, facility, "bob")
    assert command("show", "µµ 2012", "--files").split() == urls
    assert "In shared: 1 of 2 files, 5.0 kB" in command("show", "µµ 2012")
    assert [each["share"] for each in json.loads(command("list", "2012", "--json"))] == [0.5]
    with pytest.raises(hepdeck.Error, match="Only alice or an admin"):
        command("delete", "µµ 2012")
    with pytest.raises(hepdeck.Error, match=r"no dataset named 'µµ 2011'.*µµ 2012"):
        hepdeck.dataset("µµ 2011")


def test_a_catalogues_dataset_is_registered_with_its_replicas_and_hides_no_name(facility, monkeypatch, capsys):
    sign_in(monkeypatch, facility, "alice")
    first, second = (f"root://eos.example//eos/opendata/{name}.root" for name in "ab")
    with OpenDataPortal() as portal:
        monkeypatch.setenv("HEPDECK_OPENDATA_URL", portal.url)
        portal.publish(7, [first, second], on_tape=[second])
        importing = ("import", "opendata:7", "--tree", "Events", "--available-only")
        for arguments, cause in [
            (importing[:2], "--tree Events"),
            (importing[:4], "on tape"),
            ((*importing, "--name", "opendata:7"), "would hide"),
        ]:
            with pytest.raises(hepdeck.Error, match=cause):
                command(*arguments)
        assert "Registered 'opendata-7', with 1 file." in command(*importing)
        assert "From opendata:7. 1 of the 2 files of opendata:7 are left out" in command("show", "opendata-7")
        assert hepdeck.dataset("opendata-7").replicas == {first: [f"{portal.url}/eos/opendata/a.root"]}

        portal.publish(7, [first, second])
        assert hepdeck.dataset("opendata:7").files == [first, second]
        with closing(sqlite3.connect(facility.database)) as db, db:  # as 0.1.0 allowed
            db.execute("UPDATE datasets SET name = 'opendata:7' WHERE name = 'opendata-7'")
        assert hepdeck.dataset("opendata:7").files == [first]
        assert "is the facility's dataset of that name" in capsys.readouterr().err
        command("delete", "opendata:7")
        assert hepdeck.dataset("opendata:7").files == [first, second]


@pytest.mark.slow
def test_analyses_go_on_while_the_app_is_down_and_their_reports_catch_up(own_facility, monkeypatch, origin, capsys):
    from hepdeck_testbed.datasets.dimuon import dimuon_files

    facility = own_facility
    (origin.directory / "catch-up.root").write_bytes(dimuon_files(1, 30_000)[0].read_bytes())
    fileset = {"muons": {"files": [facility.relay.url("catch-up.root")], "treename": "Events", "metadata": {"xs": 2.5}}}
    facility.call("bob", "POST", "/api/datasets", json={"text": json.dumps(fileset)})
    sign_in(monkeypatch, facility, "alice")
    hepdeck.dataset("muons")
    with hepdeck.start(workers=1, cache="shared") as cluster:
        until(lambda: facility.call("admin", "GET", "/api/clusters")["cores"] == 1)
        facility.kill()
        frame = cluster.RDataFrame(hepdeck.dataset("muons"))
        assert frame.DefinePerSample("xs", 'rdfsampleinfo_.GetD("xs")').Sum("xs").GetValue() == 75_000
        assert "as it was when you last asked" in capsys.readouterr().err

        facility.start()
        (reported,) = until(lambda: facility.call("admin", "GET", "/api/runs")["runs"])
        assert (reported["owner"], reported["run"]["entries"]) == ("alice", 30_000)
        (popular,) = facility.call("admin", "GET", "/api/popularity")["files"]
        assert (popular["runs"], popular["users"]) == (1, ["alice"])
    until(lambda: facility.call("admin", "GET", "/api/clusters")["total"] == 0)
