import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_model.errors import InputError
from hepdeck_model.facility.dataset_formats import as_root_specification, read
from hepdeck_model.facility.datasets import ImportRequest

A, B = "root://host:1094//store/a.root", "/data/b c.root"


def parsed(document, **options):
    return read(ImportRequest(text=document if isinstance(document, str) else json.dumps(document), **options))


def definitions(document, **options):
    return {each.name: (each.files, each.trees, each.metadata) for each in parsed(document, **options).datasets}


def sample(**keys):
    return {"samples": {"tt": {"files": [A], "trees": ["Events"], **keys}}}


@pytest.mark.parametrize(
    ("document", "options"),
    [
        (f"\ufeff# 2018\r\n{A}\r\n\r\n{B} \r\n", {"name": "tt", "tree": "Events"}),
        (f"{A}:Events\n{B}:Events", {"name": "tt"}),
        ([A, B], {"name": "tt", "tree": "Events"}),
        (sample(files=[A, B]), {}),
        (sample(files=[A, B], trees=["Events", "Events"]), {}),
        ("\ufeff\r\n" + json.dumps(sample(files=[A, B]), indent="\t").replace("\n", "\r\n"), {}),
        ({"tt": [A, B]}, {"tree": "Events"}),
        ({"other": [A, B]}, {"name": "tt", "tree": "Events"}),
        ({"tt": [f"{A}:Events", f"{B}:Events"]}, {}),
        ({"tt": {"files": [A, B], "treename": "Events", "metadata": None}}, {}),
        ({"tt": {"files": {A: "Events", B: None}}}, {"tree": "Events"}),
        ({"tt": {A: "Events", B: {"object_path": "Events"}}}, {}),
        ({"files": [A, B], "treename": "Events"}, {"name": "tt"}),
        ({A: "Events", B: "Events"}, {"name": "tt"}),
    ],
)
def test_every_way_to_write_a_dataset_gives_the_same_one(document, options):
    assert definitions(document, **options) == {"tt": ([A, B], ["Events"], {})}


def test_samples_keep_their_order_trees_and_the_types_of_their_metadata():
    metadata = {"year": 2018, "lumi": 1.0, "tune": "CP5"}
    samples = {"z": {"files": [A, A], "trees": ["t", "u"], "metadata": metadata}, "/a/b/NANOAOD": {"files": B}}
    found = parsed({"samples": samples}, tree="v")
    assert [(each.name, each.trees) for each in found.datasets] == [("z", ["t", "u"]), ("/a/b/NANOAOD", ["v"])]
    again = parsed(as_root_specification(found.datasets)).datasets
    assert repr(again[0].metadata) == repr(metadata)
    assert again == found.datasets


def test_a_fileset_may_have_a_dataset_named_samples():
    assert definitions({"samples": {"files": {A: "t"}}}) == {"samples": ([A], ["t"], {})}


def test_a_preprocessed_fileset_is_read_and_what_is_not_kept_is_named():
    details = {"object_path": "Events", "steps": [[0, 60], [60, 100]], "num_entries": 100, "uuid": "7f", "lfn": None}
    metadata = {"isMC": True, "events": 3_000_000_000, "cuts": [1, 2]}
    found = parsed({"tt": {"files": {A: details}, "form": "H4s", "metadata": metadata}}, leave_out=["cuts"])
    assert repr(found.datasets[0].metadata) == "{'isMC': 1, 'events': 3000000000.0}"
    named = {remark.split("'")[1] for remark in found.remarks}
    assert named == {"form", "steps", "num_entries", "uuid", "isMC", "events", "cuts"}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({**sample(), "friends": {"f": {"files": [B], "trees": ["t"]}}}, "has 'friends'. The register keeps no"),
        ({**sample(), "range": [0, 5]}, "has 'range'"),
        (sample(metdata={"a": 1}), "'tt' has 'metdata'.*Did you mean 'metadata'"),
        (sample(metadata={"cuts": [1]}), "'cuts' in the metadata of 'tt' is neither a number nor text"),
        (sample(metadata={"x": float("nan")}), "'x' .* not a finite number"),
        (sample(metadata={"x": 10**400}), "'x' .* 32 bits"),
        (sample(metadata={"x": "y" * 10_000}), "more than 10,000 characters"),
        (sample(metadata={"x": "\ud800"}), "not text"),
        (sample(trees=["a", "b"]), "2 trees for 1 files"),
        (sample(trees=[]), "File 1 of 'tt' comes with no name of a tree"),
        (sample(files=[]), "'tt' has no files"),
        (sample(files=[A, B, A]), "Files 1 and 3 of 'tt' are both"),
        (sample(files=[A, "root://host//store/*.root"]), "File 2 of 'tt' has a wildcard"),
        (sample(files=["a.root"]), "neither a URL nor a path"),
        (sample(files=["root://host//store/"]), "is a directory"),
        (sample(files=[7]), "not given as text"),
        ({"tt": {"files": {A: {"object_path": "t", "steps": [[0, 60]], "num_entries": 100}}}}, "has 'steps'"),
        ({"tt": {"files": {A: {"object_path": "t", "steps": [[0, 60]]}}}}, "has 'steps'"),
        ({"tt": {"files": {A: "t"}, "treename": "u"}}, "another tree than the dataset's 'treename'"),
        ({"tt": ["/a.parquet"]}, "Parquet"),
        ({"tt": {"files": ["/a"], "format": "parquet"}}, "format 'parquet'"),
        ({"tt": 3, "z": [A]}, "'tt' is neither a list of files"),
        ({"t\nt": [A]}, "printable"),
        ({}, "0 datasets"),
        ({str(number): [A] for number in range(1001)}, "1,001 datasets"),
        (f'{{"tt": ["{A}:t"], "tt": ["{B}:t"]}}', "'tt' twice"),
        (f"fileset = {{'tt': ['{A}']}}", "not valid JSON at line 1, column 1.*json.dump"),
        (f'{{"tt":\n["{A}",]}}', "not valid JSON at line 2"),
        pytest.param('{"a":' * 500_000, "nested too deeply", id="deep"),
        (A, "no name for their dataset"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(document, message):
    with pytest.raises(InputError, match=message):
        parsed(document)


def test_more_files_than_the_limit_are_refused():
    with pytest.raises(InputError, match="more than 100,000 files"):
        parsed({"tt": ["/a"] * 100_001}, tree="t")


@pytest.mark.parametrize(
    "document",
    [
        sample(files=[f"{A}?authz=Bearer%20SECRET"]),
        sample(files=[f"{A}?svcClass=disk&novel=SECRET"]),
        sample(files=[f"{A}?SECRET"]),
        sample(files=[f"{A}%3Fauthz=SECRET"]),
        sample(files=["https://ada:SECRET@host/a.root"]),
        sample(files=["https://SECRET@host/a.root"]),
        sample(files=["root://proxy//https://ada:SECRET@host/a.root"]),
        sample(files=["root://eos//zteos64:SECRET"]),
        sample(trees=["t?authz=SECRET"]),
        sample(metadata={"weights": "https://host/w.json?X-Amz-Signature=SECRET"}),
        {f"{A}?authz=SECRET": [A]},
        {"tt": [f"{A}?authz=SECRET:Events"]},
    ],
)
def test_a_credential_is_refused_and_not_repeated(document):
    with pytest.raises(InputError) as refusal:
        parsed(document, tree="t")
    assert "SECRET" not in str(refusal.value)


def test_a_query_that_is_known_to_be_harmless_is_kept():
    files = ["root://[::1]:1094//a.zip?xrdcl.unzip=b.root"]
    assert definitions(sample(files=files))["tt"][0] == files


_WORDS = st.sampled_from(["samples", "files", "trees", "treename", "metadata", "steps", "object_path", "format", A, ""])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(_JSON)
def test_any_json_is_read_or_refused(document):
    try:
        found = parsed({"tt": document}, tree="t")
    except InputError:
        return
    assert parsed(as_root_specification(found.datasets)).datasets == found.datasets


def test_a_catalogues_name_in_a_list_leads_to_the_command():
    with pytest.raises(InputError, match="hepdeck dataset import opendata:7"):
        parsed("opendata:7")


def with_replicas(replicas):
    return json.dumps({"samples": {"s": {"files": ["/a", "/b"], "trees": ["t"], "replicas": replicas}}})


def test_replicas_are_kept_in_order_and_once_each():
    found = parsed(with_replicas({"/a": [" davs://h/a", "/a", "root://h//a", "davs://h/a"], "/b": []})).datasets
    assert found[0].replicas == {"/a": ["davs://h/a", "root://h//a"]}
    assert parsed(as_root_specification(found)).datasets == found


@pytest.mark.parametrize(
    ("replicas", "cause"),
    [
        ([["/c"], []], "not a dictionary"),
        ({"/c": ["/d"]}, "not among its files"),
        ({"/a": ["/b"]}, "count twice"),
        ({"/a": ["/c"], "/b": ["/c"]}, "count twice"),
        ({"/b": ["https://h/b?X-Amz-Signature=hush"]}, "A replica of file 2 .* credential"),
    ],
)
def test_faulty_replicas_are_refused(replicas, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parsed(with_replicas(replicas))
    assert "hush" not in str(raised.value)
