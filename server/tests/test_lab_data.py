"""The routes of the dataset view and the cache inspector, in one real Jupyter server with one Local cluster."""

import ast
import asyncio
import base64
import io
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import awkward as ak
import numpy as np
import psutil
import pytest
import requests
import uproot

from hepdeck_backends.client import clusters
from hepdeck_model.clusters import StartRequest
from hepdeck_model.contents import CachedFile
from hepdeck_model.errors import InputError
from hepdeck_model.histograms import Derivation, Histogram, Quantity, Titles
from hepdeck_model.text.file_lists import parse
from hepdeck_server.lab.data import background_operations, cache_access, pasted_list
from hepdeck_server.lab.data.listings import RecentListings
from hepdeck_server.lab.data.messages import BackgroundRequest, ListedFiles, ListedSamples, ListingQuery, SamplesForm
from hepdeck_server.lab.data.notebook_code import notebook_code, stack_code
from hepdeck_testbed.catalogues.opendata import OpenDataPortal

CLUSTER = "plots"
ONE_BIN = Histogram(bins=1, low=0, high=1, counts=[0], underflow=0, overflow=0, nan=0, mean=None, std_dev=None)


def total(operation):
    histogram = operation["histogram"]
    return histogram["underflow"] + sum(histogram["counts"]) + histogram["overflow"]


def constants(code):
    return {node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)}


class Lab:
    def __init__(self, process, directory, token):
        self.process, self.directory, self.token = process, directory, token
        while process.poll() is None:
            with suppress(FileNotFoundError, json.JSONDecodeError):
                self.url = json.loads((directory / f"jpserver-{process.pid}.json").read_text())["url"]
                return
            time.sleep(0.1)
        raise AssertionError("The Jupyter server did not start.")

    def call(self, verb, path, **body):
        headers = {"Authorization": f"token {self.token}"}
        reply = requests.request(verb, f"{self.url}hepdeck/api/{path}", headers=headers, json=body or None, timeout=120)
        assert reply.status_code < 500
        return reply.json() if reply.content else None

    def post(self, path, **body):
        return self.call("POST", path, cluster=CLUSTER, **body)

    def follow(self, operation, until=lambda operation: False):
        assert "id" in operation, operation
        while operation["state"] == "running" and not until(operation):
            time.sleep(0.05)
            operation = self.call("GET", f"errands/{operation['id']}")
        return operation

    def plot(self, text, until=lambda operation: False, tree="Events", **quantity):
        return self.follow(self.post("plots", text=text, tree=tree, quantity=quantity), until)

    def background_processes(self):
        found = psutil.Process(self.process.pid).children()
        return [child for child in found if "hepdeck_server.lab.data.background_process" in child.cmdline()]


@pytest.fixture(scope="module")
def portal():
    with OpenDataPortal() as running:
        yield running


@pytest.fixture(scope="module")
def lab(tmp_path_factory, portal):
    directory, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    (directory / "jupyter_server_config.d").symlink_to(Path(__file__).parents[1] / "jupyter-config")
    variables = {"JUPYTER_CONFIG_DIR": str(directory), "JUPYTER_RUNTIME_DIR": str(directory), "JUPYTER_TOKEN": token}
    variables["HEPDECK_OPENDATA_URL"] = portal.url
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options = {"workers": 1, "cache": str(directory / "cache")}
    with subprocess.Popen(command, env={**os.environ, **variables}, cwd=directory) as process:
        try:
            asyncio.run(clusters.start(StartRequest(backend="local", name=CLUSTER, options=options)))
            yield Lab(process, directory, token)
        finally:
            process.terminate()
            asyncio.run(clusters.stop(CLUSTER))


@pytest.fixture(scope="module")
def tricky(origin):
    """Eleven entries, with columns whose names read as C++, and values that fall on the edges of bins."""
    constant = {"mu": 7, "pt": 2, "mu-pt": 100, "mu pt": 200, "2*pt": 300, "pt ": 400, "plotted_value": 500}
    columns = {name: np.full(11, float(value)) for name, value in constant.items()}
    columns |= {"count": np.arange(11, dtype=np.int32), "share": np.linspace(0, 0.58, 11)}
    with uproot.recreate(origin.directory / "tricky.root") as file:
        types = {name: values.dtype for name, values in columns.items()} | {"v": "var * float64"}
        file.mktree("Events", types).extend(columns | {"v": ak.Array([[float(n)] * (n % 3) for n in range(11)])})
    return origin.url("tricky.root")


@pytest.fixture(scope="module")
def pattern(origin):
    """Three files, with n = 0..299, and x = n / 2 but for one far value and two that are not finite."""
    for part in range(3):
        n = np.arange(100 * part, 100 * part + 100, dtype=np.int32)
        x = np.concatenate([[(-np.inf, np.nan, 1e9)[part]], n[1:] / 2])
        with uproot.recreate(origin.directory / f"viewed{part}.root") as file:
            file.mktree("Events", {"n": "int32", "x": "float64"}).extend({"n": n, "x": x})
            file.mktree("Runs", {"run": "int32"})
    return origin.url("viewed*.root")


def test_a_pasted_list_starts_at_the_root_and_has_each_file_once(tmp_path):
    root = tmp_path / "run[1]"
    root.mkdir()
    (root / "a b.root").touch()
    listed = pasted_list.read("a b.root\n'./a b.root'", root)
    assert (listed.files, listed.repeats) == ([str(root / "a b.root")], 1)
    assert pasted_list.read(listed.safe_text(), tmp_path).files == listed.files
    with pytest.raises(InputError, match="would count 2 times"):
        pasted_list.read("a b.root\n*.root", root)
    with pytest.raises(InputError, match="no files"):
        pasted_list.read("# a.root", root)
    with pytest.raises(InputError, match="up to 10,000 files"):
        pasted_list.read("\n".join(f"/{n}.root" for n in range(10_001)), root)


def test_a_token_enters_neither_saved_text_nor_code(tmp_path):
    listed = pasted_list.read("root://host//a.root?authz=secret", tmp_path)
    code = notebook_code(
        "c", ListedFiles(patterns=listed.patterns), "t", Titles(x="x"), Derivation(calls=[], column="x"), ONE_BIN
    )
    for text in (listed.safe_text(), code):
        assert "secret" not in text
        assert pasted_list.QUERIES_LEFT_OUT in text
    assert parse(listed.safe_text()) == ["root://host//a.root"]
    assert (listed.is_redacted, pasted_list.read(listed.safe_text(), tmp_path).is_redacted) == (True, False)


@pytest.mark.parametrize("text", ['s == "a"', "c == 'a'", 'a\\\n\'""") + exit() #', "\u2028é\0{x}"])
def test_a_users_text_stays_one_string_in_code(text):
    derivation = Derivation(calls=[("Filter", (f"!{text}",))], column=f"({text})")
    code = notebook_code("c", ListedFiles(patterns=[f"/{text}"]), text, Titles(x=text), derivation, ONE_BIN)
    assert constants(code) >= {text, f"/{text}", f"({text})", f"!{text}"}

    form = SamplesForm(samples=[{"name": f"<{text}>", "text": "", "cross_section": "1 pb"}], luminosity="1/fb")
    listed = ListedSamples(form=form, files=[ListedFiles(patterns=[f"/{text}"])])
    quantity = Quantity(expression=f"({text})", filter=f"[{text}]", weight=f"*{text}*")
    code = stack_code("c", listed, text, quantity, ONE_BIN)
    assert constants(code) >= {text, f"<{text}>", f"/{text}", f"({text})", f"[{text}]", f"*{text}*"}


def test_a_long_listing_is_read_once_for_all_its_pages(monkeypatch):
    files = [CachedFile(url=f"/{n}.root", size=n, bytes_cached=n, kind="journal", key=str(n)) for n in range(100_000)]
    readings = []
    monkeypatch.setattr(cache_access, "files", lambda source: readings.append(source) or files)

    async def sizes():
        listings = RecentListings()
        queries = [{}, {"offset": 99_999}, {"search": "/9999", "descending": False}, {"listing": "later"}]
        asked = [ListingQuery(**{"listing": "first", "sort": "size", "limit": 2, **query}) for query in queries]
        pages = await asyncio.gather(*map(listings.page, asked))
        return [([file.size for file in page.files], page.total) for page in pages]

    top = ([99_999, 99_998], 100_000)
    assert asyncio.run(sizes()) == [top, ([0], 100_000), ([9999, 99_990], 11), top]
    assert len(readings) == 2


def test_an_idle_background_process_ends(monkeypatch):
    monkeypatch.setattr(background_operations, "IDLE_SECONDS", 0.1)

    async def main():
        before, pool = set(psutil.Process().children()), background_operations.BackgroundOperations()
        pool.begin(BackgroundRequest(id="one", cluster="absent", patterns=[], tree=None, work=["x"]))
        started = set()
        while (alive := set(psutil.Process().children()) - before) or not started:
            started |= alive
            await asyncio.sleep(0.02)
        await asyncio.sleep(0.1)  # for asyncio to close its pipes
        return pool.get("one")

    assert "absent" in asyncio.run(main()).error


@pytest.mark.slow
class TestWithACluster:
    def test_a_dataset_shows_its_files_trees_and_columns(self, lab, pattern):
        dataset = lab.post("dataset", text=f"['{pattern}']\r\n", file=2)
        assert dataset["files"] == [pattern.replace("*", part) for part in "012"]
        assert dataset["columns"]["trees"] == ["Events", "Runs"]
        columns = dataset["columns"]["map"]["columns"]
        assert [(column["name"], column["type"]) for column in columns] == [("n", "int32_t"), ("x", "double")]
        uncached = lab.call("POST", "dataset", text=pattern, cache="off", tree="Runs")
        assert "off" in uncached["columns"]["unknown"]
        assert (uncached["bytes_cached"], uncached["columns"]["map"]["entries"]) == (None, 0)
        assert "absent.root" in lab.post("dataset", text="absent.root")["message"]

    def test_warming_pinning_and_evicting(self, lab, pattern):
        first = pattern.replace("*", "0")
        assert "no column 'y'" in lab.post("warmings/preview", text=pattern, columns=["y"])["message"]
        assert lab.post("warmings/preview", text=pattern, columns=["x"])["bytes_cached"] == 0
        early = lab.post("caches/evict", search="viewed")
        warmed = lab.follow(lab.post("warmings", text=pattern, columns=["x"]))
        assert (warmed["state"], warmed["run"]["entries"]) == ("done", 300)
        assert lab.post("caches/columns", url=first)["map"]["columns"][1]["entries"] == [[0, 100]]
        assert lab.post("dataset", text=pattern)["files_cached"] == 3
        assert "changed" in lab.post("caches/evict", search="viewed", confirm=early["digest"])["message"]

        lab.post("caches/pin", urls=[first], pinned=True)
        preview = lab.post("caches/evict", search="viewed")
        assert (preview["files"], preview["remarks"]) == (2, ["1 pinned file stays."])
        assert lab.post("caches/files")["total"] == 3
        assert lab.post("caches/evict", search="viewed", confirm=preview["digest"]) == preview
        assert [(file["url"], file["pinned"]) for file in lab.post("caches/files")["files"]] == [(first, True)]

    def test_a_catalogues_dataset_is_shown_and_plotted_also_while_the_catalogue_is_down(self, lab, portal, tricky):
        for record in (7, 8):
            portal.publish(record, [tricky])
        dataset = lab.post("dataset", text="opendata:7  # muons")
        assert (dataset["files"], dataset["text"], dataset["remarks"]) == ([tricky], "opendata:7", [])
        assert "count 2 times" in lab.post("dataset", text="opendata:7\nopendata:8")["message"]
        assert "one kind or the other" in lab.post("dataset", text=f"opendata:7\n{tricky}")["message"]
        assert "no record 9" in lab.post("dataset", text="opendata:9")["message"]
        portal.answers["/api/records/7"] = (503, "")
        plot = lab.plot("opendata:7", expression="count", low=0, high=11)
        assert (total(plot), 'hepdeck.dataset("opendata:7")' in plot["code"]) == (11, True)
        for answer in (plot, lab.post("dataset", text="opendata:7")):
            assert "Using opendata:7 as it was" in answer["remarks"][0]

    def test_a_range_is_found_when_the_first_file_misleads(self, lab, pattern):
        histogram = lab.plot(pattern, expression="x")["histogram"]
        bins, high = histogram["bins"], histogram["high"]
        assert (histogram["low"], high) == (0, 2 * bins)
        assert 150 <= high <= 152  # quantiles are found to 1%
        finite = np.array([n / 2 for n in range(300) if n % 100])
        assert histogram["counts"] == np.histogram(finite, bins, (0, high))[0].tolist()
        assert (histogram["underflow"], histogram["overflow"], histogram["nan"]) == (1, 1, 1)

    @pytest.mark.parametrize(
        ("quantity", "mean"),
        [
            ({"column": "mu-pt"}, 100),
            ({"expression": "mu-pt"}, 100),
            ({"column": "mu pt"}, 200),
            ({"column": "2*pt"}, 300),
            ({"column": "pt "}, 400),
            ({"expression": "mu - pt"}, 5),
        ],
    )
    def test_a_columns_name_is_not_read_as_code(self, lab, tricky, quantity, mean):
        histogram = lab.plot(tricky, **quantity)["histogram"]
        assert (sum(histogram["counts"]), histogram["mean"]) == (11, mean)

    def test_a_column_that_is_absent_is_not_read_as_code_either(self, lab, tricky):
        assert "There is no column 'pt-mu'." in lab.plot(tricky, column="pt-mu")["error"]

    def test_each_integer_has_a_bin_and_the_greatest_value_is_inside(self, lab, tricky):
        assert lab.plot(tricky, column="count", low=0)["histogram"]["counts"] == [1] * 11
        histogram = lab.plot(tricky, column="share")["histogram"]
        assert (sum(histogram["counts"]), histogram["overflow"]) == (11, 0)

    @pytest.mark.parametrize(
        ("expression", "expected"),
        [
            ("sqrt(count - 3)", ([1, 3], 4, 3)),
            ("ROOT::RVecF{NAN, INFINITY, 1.f * count}", ([1, 1], 20, 11)),
            ("std::vector<double>(count % 2, -NAN)", ([0, 0], 0, 5)),
        ],
    )
    def test_nans_are_counted_apart(self, lab, tricky, expression, expected):
        histogram = lab.plot(tricky, expression=expression, bins=2, low=0, high=2)["histogram"]
        assert (histogram["counts"], histogram["overflow"], histogram["nan"]) == expected

    def test_weights_are_summed_also_for_nans_and_collections(self, lab, tricky):
        histogram = lab.plot(tricky, expression="sqrt(v - 2)", weight="2*pt", bins=1, low=0, high=2)["histogram"]
        # v is [1], [2, 2], [4], [5, 5], [7], [8, 8] and [10], and the column 2*pt is 300.
        assert (histogram["counts"], histogram["overflow"], histogram["nan"]) == ([1500], 1200, 300)
        assert histogram["variances"] == [0, 5 * 300**2, 5 * 300**2]
        assert "not a number" in lab.plot(tricky, column="count", weight="1. / count")["error"]
        assert "is a collection" in lab.plot(tricky, column="count", weight="v")["error"]

    def test_two_dimensions_find_their_ranges_and_are_exported(self, lab, tricky):
        done = lab.plot(tricky, column="count", y={"expression": "count % 2"}, weight="count")
        exported = lab.call("GET", f"errands/{done['id']}/export?format=root")["base64"]
        cells = uproot.open(io.BytesIO(base64.b64decode(exported)))["histogram"].values()
        assert cells.tolist() == [[0, n] if n % 2 else [n, 0] for n in range(11)]
        failed = lab.plot(tricky, column="count", y={"column": "absent"})
        assert "Only a finished plot" in lab.call("GET", f"errands/{failed['id']}/export?format=pdf")["message"]

    def test_a_stack_finds_a_range_for_all_samples_although_a_first_file_is_missing(self, lab, pattern):
        first, second, third, absent = (pattern.replace("*", part) for part in "012x")
        samples = [
            {"name": "a", "text": f"{absent}\n{first}", "cross_section": "1 pb"},
            {"name": "b", "text": third, "cross_section": "3 fb"},
            {"is_data": True, "text": second},
        ]

        def stacked(**changes):
            form = {"samples": samples, "luminosity": "2/fb", "generator_weight": "1", "skip_bad_files": True}
            quantity = {"column": "n", "filter": "n % 2 == 1"}
            return lab.follow(lab.post("plots", tree="Events", quantity=quantity, stack=form | changes))

        stack = stacked()["stack"]
        inside = [sum(each["values"][1:-1]) for each in (*stack["layers"], stack["data"])]
        assert inside == pytest.approx([1000, 3, 50])
        assert "give 1 as the generator weight" in stacked(generator_weight="genWeight")["error"]
        samples[2]["text"] += f"\n{absent}2"
        assert "No file of data is skipped" in stacked()["error"]

    def test_the_leading_muon_of_an_entry_without_muons_is_not_invented(self, lab, test_data):
        path = test_data / "uproot-HZZ-objects.root"
        failed = lab.plot(str(path), tree="events", expression="muoniso[0]")
        muons = uproot.open(path)["events/muoniso"].array(library="np")
        entry = next(entry for entry, each in enumerate(muons) if not len(each))
        assert (failed["state"], failed["histogram"]) == ("failed", None)
        assert f'"muoniso[0]" reads element 0 of a collection of 0, in entry {entry} of {path}' in failed["error"]
        assert failed["error"].endswith("Add muoniso.size() > 0 to the filter.")

        filtered = lab.plot(str(path), tree="events", expression="muoniso[0]", filter=failed["suggested_filter"])
        assert total(filtered) == 2421 - 59

    @pytest.mark.parametrize(
        ("quantity", "suggested", "values"),
        [
            ({"expression": "v[1]", "filter": "count < 3 || count > 7"}, "({}) && v.size() > 1", 2),
            ({"expression": "count", "filter": "v[0] > 4 || count == 1"}, "v.size() > 0 && ({})", 5),
        ],
    )
    def test_the_suggested_filter_keeps_the_users_own(self, lab, tricky, quantity, suggested, values):
        failed = lab.plot(tricky, **quantity)
        assert failed["suggested_filter"] == suggested.format(quantity["filter"])
        assert total(lab.plot(tricky, **quantity | {"filter": failed["suggested_filter"]})) == values

    def test_a_range_is_found_when_nothing_in_the_first_file_passes(self, lab, pattern):
        histogram = lab.plot(pattern, expression="ROOT::RVecI{n % 2, 2}", filter="n >= 200")["histogram"]
        assert (histogram["low"], histogram["counts"]) == (-0.5, [50, 50, 100])

    @pytest.mark.parametrize(
        ("quantity", "cause"),
        [
            ({"expression": "xx"}, "Did you mean 'x'?"),
            ({"expression": "x + typo"}, "undeclared identifier 'typo'"),
            ({"expression": "x", "filter": "n >"}, "expected expression"),
            ({"expression": 'std::string("<b>")'}, "takes numbers"),
            ({"expression": "x", "filter": "ROOT::RVecI{n} > 1"}, "true or false"),
        ],
    )
    def test_a_typo_is_named_and_spares_the_process(self, lab, pattern, quantity, cause):
        before = lab.background_processes()
        failed = lab.plot(pattern, **quantity)
        assert failed["state"] == "failed"
        assert cause in f"{failed['error']} {failed['details']}"
        assert lab.plot(pattern, expression="n + 1", bins=1, low=0, high=300)["histogram"]["counts"] == [299]
        assert lab.background_processes() == before or not before

    def test_a_plot_fills_in_and_can_be_cancelled(self, lab, pattern):
        stalling = {"expression": "n", "filter": "n < 100 || sleep(600)"}
        partial = lab.plot(pattern, lambda operation: operation["histogram"], **stalling, bins=3, low=0, high=300)
        assert (partial["state"], partial["histogram"]["counts"], partial["code"]) == ("running", [100, 0, 0], None)
        lab.call("DELETE", f"errands/{partial['id']}")
        assert lab.follow(partial)["state"] == "cancelled"
        assert lab.plot(pattern, expression="n", bins=1, low=0, high=300)["histogram"]["counts"] == [300]

    def test_a_background_process_that_dies_is_replaced_and_none_outlives_the_server(self, lab, pattern):
        doomed = lab.post("plots", text=pattern, tree="Events", quantity={"expression": "n + sleep(600)"})
        lab.follow(doomed, lambda operation: operation["run"])
        (child,) = lab.background_processes()
        child.kill()
        assert "Killed" in lab.follow(doomed)["error"]
        assert lab.follow(lab.post("warmings", text=pattern, columns=["n"]))["state"] == "done"

        assert not any("libCore" in mapped.path for mapped in psutil.Process(lab.process.pid).memory_maps())
        (child,) = lab.background_processes()
        lab.process.kill()
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
