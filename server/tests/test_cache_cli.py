"""`hepdeck cache`, on a journal that uproot has filled from a real origin."""

import json
import os
import time
import uuid

import numpy as np
import pytest
import uproot
from typer.testing import CliRunner

from hepdeck_cache import plugin, spec
from hepdeck_model.errors import Error
from hepdeck_server.cli.commands import app


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(directory):
    def invoke(*arguments, code=0, cache=directory):
        result = CliRunner().invoke(app, ["cache", *map(str, arguments), "--cache", str(cache)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


@pytest.fixture
def urls(origin, directory):
    """Three files of four baskets. Of x, the first has all cached, the second half, and the third none."""
    folder, values = uuid.uuid4().hex, np.random.default_rng(1).random(1000)
    names = [f"{folder}/{name}.root" for name in ("all", "half <b>\x1b", "none")]
    (origin.directory / folder).mkdir()
    for name in names:
        with uproot.recreate(origin.directory / name) as file:
            tree = file.mktree("Events", {"x": "f8", "y": "f8"})
            for _ in range(4):
                tree.extend({"x": values, "y": values})
    found = list(map(origin.url, names))
    spec.prepare(cache := spec.resolve(str(directory)))
    with plugin.reading_through(cache):
        for url, stop in zip(found, (4000, 2000), strict=False):
            with uproot.open({f"{url}?authz=hush": None}, handler=uproot.XRootDSource) as file:
                file["Events"]["x"].array(entry_stop=stop, library="np")
    return found


def listed(files):
    return sorted(file["url"] for file in files)


def test_files_are_listed_with_their_sizes(run, urls, origin):
    files = run("ls", "--json")
    assert [file["url"] for file in files] == [urls[1], urls[0]]
    assert files[1]["size"] == (origin.directory / urls[0].removeprefix(origin.url(""))).stat().st_size
    assert 1.5 * files[0]["bytes_cached"] < files[1]["bytes_cached"] < 0.6 * files[1]["size"]
    assert listed(run("ls", "ALL.root", "--json")) == listed(run("ls", "--offset=1", "--json")) == [urls[0]]
    table = run("ls", "--limit=1")
    assert "half <b>\\x1b.root" in table
    assert "--offset 1 goes on" in table
    assert [(tier["kind"], tier["files"]) for tier in run("stat", "--json")] == [("journal", 2)]


def test_a_cache_that_was_never_used_is_empty(run, directory):
    assert (run("ls", "--json"), run("ls"), directory.exists()) == ([], "Nothing is cached.\n", False)


def test_one_file_shows_its_columns_and_entries(run, urls):
    mapped = run("stat", urls[1], "--json")
    assert {column["name"]: column["entries"] for column in mapped["columns"]} == {"x": [[0, 2000]], "y": []}
    assert run("stat", urls[1]).splitlines()[-1].split()[-2:] == ["50%", "0-1999"]


def test_a_list_as_a_spreadsheet_saves_it_shows_the_cached_share(run, urls, directory, tmp_path):
    (tmp_path / "list.csv").write_bytes(f'\ufeff"{urls[0]}",\r\n\r\n# and\r\n{urls[2]} \r\n'.encode())
    covered = run("stat", "--from", tmp_path / "list.csv", "--columns", "x", "--json")
    assert [(file["share"], file["nodes"]) for file in covered["files"]] == [(1, [str(directory)]), (0, [])]
    assert (covered["share"], covered["nodes"]) == (0.5, {str(directory): covered["bytes_cached"]})
    assert run("stat", urls[0].replace("all", "*"), "-c", "y, x", "--json")["share"] == pytest.approx(0.25, abs=0.03)


def test_eviction_takes_what_meets_every_condition_and_spares_pins(run, urls, directory):
    assert listed(run("evict", "--pattern=*", "--dry-run", "--json")) == urls[:2]
    assert run("evict", "--older-than=1h", "--json") == []
    for entry in directory.glob("*.hepdeck"):
        os.utime(entry, (time.time() - 7200,) * 2)
    assert listed(run("evict", "--older-than=1h", "--pattern=*/all.*", "-n", "--json")) == [urls[0]]

    assert run("pin", f"{urls[0]}?authz=new", "--json") == [urls[0]]
    message = run("evict", urls[0].replace("all", "*"))
    assert "1 pinned file stays" in message
    assert "Evicted 1 file" in message
    assert [(file["url"], file["pinned"]) for file in run("ls", "--json")] == [(urls[0], True)]
    run("unpin", urls[0])
    assert (listed(run("evict", urls[0], "--json")), run("ls", "--json")) == ([urls[0]], [])


def test_nothing_is_evicted_by_saying_nothing(run, urls, tmp_path):
    (tmp_path / "empty").write_text("# to do\n")
    for arguments, message in [
        ([], "Say what to evict"),
        (["--from", tmp_path / "empty", "--pattern=*"], "at least one URL"),
        (["--older-than=3"], "not a duration"),
    ]:
        with pytest.raises(Error, match=message):
            run("evict", *arguments)
    assert run("evict", urls[0].replace("all", "*x"), "--json") == []
    assert listed(run("ls", "--json")) == urls[:2]


def test_verify_finds_a_flipped_bit(run, urls, directory):
    assert "Checked 2 files" in run("verify")
    segment = max(directory.glob("*/*.segment"), key=lambda path: path.stat().st_size)
    content = bytearray(segment.read_bytes())
    content[len(content) // 2] ^= 1
    segment.write_bytes(content)
    assert listed(verdict for verdict in run("verify", "--json", code=1) if verdict["bytes_damaged"]) == [urls[0]]


def test_an_unsupported_operation_gets_a_message(run, tmp_path):
    for arguments, cache, message in [
        (["ls"], "off", "The cache is off"),
        (["pin", "root://127.0.0.1//a.root"], f"prefetch:{tmp_path}", "cannot pin"),
        (["ls", "--kind=bucket"], tmp_path, "no tier of the kind 'bucket'"),
        (["ls"], tmp_path / "{worker}", "Each worker has its own"),
        (["warm", "root://127.0.0.1//a.root"], tmp_path, "Say which columns"),
    ]:
        with pytest.raises(Error, match=message):
            run(*arguments, cache=cache)
