import array
import math
import os

import numpy as np
import pytest

from hepdeck_engine.provenance import python_source, store
from hepdeck_engine.provenance.python_source import NoSourceError, literal
from hepdeck_model.provenance import Code, Graph, Input, Provenance, Result
from hepdeck_model.records import RunRecord

SCALE = 3
HANDLE = object()


def run(name):
    return RunRecord(id=name, cluster="local", state="done", started=0)


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    return store.directory()


@pytest.mark.parametrize(
    "value",
    ["it's", 'a "b"', "'\"\\\n", "\\'", (1,), [0.1, -math.inf], {"a": {1, 2}}, array.array("d", [1, 2.5]), None, b"\0"],
)
def test_a_literal_gives_its_value_back(value):
    assert eval(literal(value), {"array": array}) == value


def scaled(x: "Unknown" = SCALE):  # noqa: F821
    return SCALE * math.floor(x) if x < 10 else scaled(x / 10)


def test_a_function_comes_with_the_modules_values_and_functions_that_it_uses():
    table = np.array([1.5, 2.5])
    _, second = (lambda at: at), (lambda at: scaled(table[at] * 10) + scaled())
    exec(python_source.definition(second, "f"), defined := {"numpy": np})
    assert defined["f"](1) == 15


def test_a_function_that_uses_an_object_is_refused_by_the_object_s_name():
    with pytest.raises(NoSourceError, match="HANDLE, which is or holds a object"):
        python_source.definition(lambda: HANDLE, "f")


def test_numbers_that_json_lacks_are_stored(folder):
    graph = Graph(input=Input(name=""), steps=[], results=[Result(step=1, checksums=[math.nan, -math.inf])])
    store.save(folder, "a", Provenance(run="a", graphs=[graph]))
    assert str(store.read(run("a")).graphs[0].results[0].checksums) == "[nan, -inf]"


def test_the_oldest_go_beyond_either_limit(folder, monkeypatch):
    for age, name in enumerate("dcba"):
        store.save(folder, name, Provenance(run=name))
        os.utime(folder / f"{name}.json.gz", (100 - age, 100 - age))
    monkeypatch.setattr(store, "KEPT", 3)
    store.prune(folder)
    assert [name for name in "abcd" if store.read(run(name))] == ["b", "c", "d"]
    monkeypatch.setattr(store, "KEPT_BYTES", (folder / "d.json.gz").stat().st_size)
    store.prune(folder)
    assert [name for name in "abcd" if store.read(run(name))] == ["d"]


def test_too_large_a_provenance_says_so_and_a_damaged_one_is_gone(folder, monkeypatch):
    monkeypatch.setattr(store, "LARGEST", 1000)
    store.save(folder, "a", Provenance(run="a", code=[Code(name="f", kind="declaration", text="x" * 1000)]))
    assert "more than the 1" in store.read(run("a")).why_unrepeatable
    path = folder / "a.json.gz"
    for damaged in (path.read_bytes()[:-9], b"", b"{}"):
        path.write_bytes(damaged)
        assert store.read(run("a")) is None
