"""Datasets by name, from Rucio's own server and from a stand-in for the Open Data portal."""

import shutil

import pytest

import hepdeck
from hepdeck_backends.catalogues.rucio_replicas import listed_file
from hepdeck_model import home
from hepdeck_testbed.catalogues.opendata import OpenDataPortal
from hepdeck_testbed.catalogues.rucio import RucioServer
from hepdeck_testbed.services.stand_in import StandIn

EOS = "root://eos.example//eos/opendata"
A, B, C = (f"{EOS}/{name}" for name in ("a.root", "b.pool.root.1", "c.root"))


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path / "home"))


@pytest.fixture
def portal(monkeypatch):
    with OpenDataPortal() as running:
        monkeypatch.setenv("HEPDECK_OPENDATA_URL", f"{running.url}/")
        yield running


def test_a_record_gives_its_root_files_once_each_also_from_its_indices(portal, capsys):
    portal.publish(7, [C, f"{EOS}/README.txt"], indices=[[B, C], [A]])
    found = hepdeck.dataset(" OpenData: 7\n", tree="Events")
    assert (found.name, found.files, found.trees) == ("opendata:7", [A, B, C], ["Events"])
    assert found.replicas[A] == [f"{portal.url}/eos/opendata/a.root"]
    assert "README.txt: 1 left out" in capsys.readouterr().err


def test_a_file_on_tape_is_left_out_only_on_request(portal, capsys):
    portal.publish(7, indices=[[A, B, C]], on_tape=[B])
    with pytest.raises(hepdeck.Error, match=r"1 of the 3 files.*b\.pool\.root\.1 is on tape.*available_only"):
        hepdeck.dataset("opendata:7")
    assert hepdeck.dataset("opendata:7", available_only=True).files == [A, C]
    assert "1 of the 3 files of opendata:7 are left out" in capsys.readouterr().err
    portal.answers["/api/records/7"] = (503, "")
    with pytest.raises(hepdeck.Error, match="1 of the 3 files"):
        hepdeck.dataset("opendata:7")


@pytest.mark.parametrize(
    "answer",
    [
        (502, "Bad Gateway"),
        (429, {}),
        (200, "<html>Maintenance</html>"),
        (200, {"metadata": {"_file_indices": [{"number_files": 2, "files": [{"uri": B}]}]}}),
    ],
)
def test_the_last_answer_serves_in_an_outage_and_is_announced(portal, capsys, answer):
    portal.publish(7, [A])
    first = hepdeck.dataset("opendata:7")
    assert not capsys.readouterr().err
    portal.answers["/api/records/7"] = answer
    assert hepdeck.dataset("opendata:7") == first
    assert "Using opendata:7 as it was on 20" in capsys.readouterr().err
    (saved,) = (home.cache_directory() / "catalogues-1").iterdir()
    saved.write_text(saved.read_text()[:50])
    with pytest.raises(hepdeck.Error, match="The Open Data portal"):
        hepdeck.dataset("opendata:7")


@pytest.mark.parametrize(("status", "cause"), [(404, "has no record 7"), (410, "has no record 7"), (403, "Forbidden")])
def test_a_record_that_is_gone_or_refused_is_no_outage(portal, status, cause):
    portal.publish(7, [A])
    hepdeck.dataset("opendata:7")
    portal.answers["/api/records/7"] = (status, {})
    with pytest.raises(hepdeck.Error, match=cause):
        hepdeck.dataset("opendata:7")


def test_one_portals_answer_does_not_serve_for_another(portal, monkeypatch):
    portal.publish(7, [A])
    hepdeck.dataset("opendata:7")
    monkeypatch.setenv("HEPDECK_OPENDATA_URL", "http://127.0.0.1:1")
    with pytest.raises(hepdeck.Error, match="does not answer"):
        hepdeck.dataset("opendata:7")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("opendata:8", "no ROOT files.*a.csv"),
        ("opendata:", "opendata:RECORD"),
        ("opendata:../7", "opendata:RECORD"),
        ("rucio:name", "rucio:SCOPE:NAME"),
        ("rucio:data:mu*", "wildcards"),
        (7, "is text"),
    ],
)
def test_a_name_that_gives_no_dataset_is_refused_with_the_cause(portal, name, cause):
    portal.publish(8, [f"{EOS}/a.csv"])
    with pytest.raises(hepdeck.Error, match=cause):
        hepdeck.dataset(name)


def test_signed_urls_archives_and_other_protocols_are_not_used():
    member = "root://h//all.zip?xrdcl.unzip=a.root"
    pfns = {
        "root://cache//a.root": {"volatile": True},
        "https://cloud/a.root?X-Amz-Signature=hush": {},
        "davs://h/all.zip?xrdcl.unzip=a.root": {"client_extract": True},
        "srm://h/a.root": {},
        member: {},
    }
    assert listed_file("a", pfns).urls == [member, "root://cache//a.root"]
    only_signed = listed_file("a", {url: {} for url in pfns if "hush" in url})
    assert (only_signed.urls, "signature" in only_signed.why_unavailable) == ([], True)
    assert "hush" not in only_signed.model_dump_json()


SITES = {
    "WEB": "davs://a.example:443/store/",
    "NORTH": "root://north.example:1094//store/",
    "SOUTH": "root://south.example:1094//store/",
    "CASTLE_TAPE": "root://castle.example:1094//store/",
    "EAST_DOWN": "root://east.example:1094//store/",
}
FILES = {"a.root": list(SITES), "b.root": ["SOUTH"], "c": ["NORTH"], "t.root": ["CASTLE_TAPE"], "z.root": ["EAST_DOWN"]}
COLLECTIONS = {
    "one": ["b.root", "a.root"],
    "two": ["c", "b.root"],
    "all": ["two", "one"],
    "part": ["a.root", "t.root", "z.root"],
    "empty": [],
}


def at(site, name):
    return f"{SITES[site]}data/{name}"


@pytest.mark.slow
class TestRucio:
    @pytest.fixture(scope="class")
    @staticmethod
    def server(tmp_path_factory):
        with RucioServer(tmp_path_factory.mktemp("rucio"), SITES, FILES, COLLECTIONS) as running:
            yield running

    @pytest.fixture(autouse=True)
    def configure(self, server, tmp_path, monkeypatch):
        """Give the client a copy of the configuration, and return a function that changes its settings."""
        file = shutil.copy(server.configuration, tmp_path / "rucio.cfg")
        monkeypatch.setenv("RUCIO_CONFIG", str(file))
        for variable in ("RUCIO_ACCOUNT", "RUCIO_AUTH_TYPE", "RUCIO_VO"):
            monkeypatch.delenv(variable, raising=False)

        def change(**settings):
            settings["auth_token_file_path"] = tmp_path / "no-token"
            lines = [line for line in file.read_text().splitlines() if line.partition(" = ")[0] not in settings]
            file.write_text("\n".join([*lines, *(f"{key} = {value}" for key, value in settings.items())]))

        return change

    def test_a_container_gives_each_file_once_with_its_replicas_on_disk(self):
        found = hepdeck.dataset("rucio:data:all")
        assert found.files == [at("NORTH", "a.root"), at("SOUTH", "b.root"), at("NORTH", "c")]
        assert found.replicas == {at("NORTH", "a.root"): [at("SOUTH", "a.root"), at("WEB", "a.root")]}

    def test_a_files_first_url_stays_first_when_another_site_gets_a_copy(self):
        hepdeck.dataset("rucio:data:a.root")
        (saved,) = (home.cache_directory() / "catalogues-1").iterdir()
        saved.write_text(saved.read_text().replace(f'"{at("NORTH", "a.root")}",', ""))
        found = hepdeck.dataset("rucio:data:a.root")
        assert found.replicas == {at("SOUTH", "a.root"): [at("NORTH", "a.root"), at("WEB", "a.root")]}

    @pytest.mark.parametrize(
        ("name", "cause"),
        [
            ("part", r"2 of the 3 files.*data:t\.root is only on tape"),
            ("empty", "no ROOT files"),
            ("no", "has no data"),
        ],
    )
    def test_a_dataset_that_is_not_all_there_is_an_error(self, name, cause):
        with pytest.raises(hepdeck.Error, match=cause):
            hepdeck.dataset(f"rucio:data:{name}")

    def test_the_last_answer_serves_in_an_outage_but_not_after_a_refusal(self, configure, capsys, tmp_path):
        first = hepdeck.dataset("rucio:data:one")
        configure(password="hush")
        with pytest.raises(hepdeck.Error, match=r"refuses.*rucio whoami") as raised:
            hepdeck.dataset("rucio:data:one")
        assert "hush" not in str(raised.value)
        with StandIn({}, (500, "Internal Server Error")) as broken:
            configure(auth_host=broken.url)
            assert hepdeck.dataset("rucio:data:one") == first
            assert "the error 500. Using rucio:data:one as it was on" in capsys.readouterr().err
            broken.otherwise = (200, "<html>Maintenance</html>")
            assert hepdeck.dataset("rucio:data:one") == first
            assert "cannot read. Using" in capsys.readouterr().err
            configure(auth_host=broken.url.replace("http:", "https:"))
            with pytest.raises(hepdeck.Error, match="TLS connection"):
                hepdeck.dataset("rucio:data:one")
        assert hepdeck.dataset("rucio:data:one") == first
        assert "does not answer" in capsys.readouterr().err

    def test_a_client_without_a_configuration_says_so(self, tmp_path):
        (tmp_path / "rucio.cfg").unlink()
        with pytest.raises(hepdeck.Error, match=r"not set up.*rucio\.cfg"):
            hepdeck.dataset("rucio:data:one")
