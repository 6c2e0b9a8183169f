"""What a user's own programs do with the facility."""

import json

import pytest
from typer.testing import CliRunner

import hepdeck
from hepdeck_server.cli.commands import app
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
