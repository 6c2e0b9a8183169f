import importlib
import os
import pickle
import py_compile
import sys
from functools import partial

import numpy as np
import pytest

from hepdeck_engine import own_modules

FILES = {
    "ana/__init__.py": "import json, numpy\nfrom . import cuts\ndef setup():\n    import lazy\n",
    "ana/cuts.py": "from helper import x",
    "ana/data/sf.json": "{}",
    "ana/broken.py": "def (",
    "ana/.git/config": "",
    "helper.py": "x = 1",
    "lazy.py": "import ana",
    "loose/tools.py": "def f(): pass",
    "unused.py": "",
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("ana", "helper", "lazy", "loose")]:
        del sys.modules[name]


def sent(value):
    return {name.partition("/")[2] for name in own_modules.pickle_with_modules(value).files}


def in_a_notebook(source):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace["f"]


def test_a_package_goes_with_its_data_and_all_that_it_imports():
    setup = importlib.import_module("ana").setup
    assert sent(partial(setup)) == set(FILES) - {"ana/.git/config", "loose/tools.py", "unused.py"}
    assert pickle.loads(own_modules.pickle_with_modules(setup).pickle) is setup


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import helper\ndef f(): return helper.x", {"helper.py"}),
        ("def f():\n    def inner(): from helper import x", {"helper.py"}),
        ("from loose.tools import f as g\ndef f(): g()", {"loose/tools.py"}),
        ("import helper\ndef f(unused='unused'): return unused", set()),
        ("def f():\n    import absent, numpy, os.path, hepdeck, ROOT", set()),
    ],
)
def test_a_notebooks_function_takes_only_the_modules_that_it_uses(source, expected):
    assert sent(partial(in_a_notebook(source), np.arange(3))) == expected


@pytest.mark.parametrize("edited", [None, "ana/data/sf.json"])
def test_a_runner_imports_from_the_kernels_place_only_what_is_the_same_there(edited, tmp_path):
    packed = own_modules.pickle_with_modules(importlib.import_module("ana").setup)
    runner = tmp_path / "runner"
    for name, content in packed.files.items():
        (runner / name).parent.mkdir(parents=True, exist_ok=True)
        (runner / name).write_bytes(content)
    if edited:
        (tmp_path / edited).write_text("[]")
    finder = own_modules.OwnModuleFinder(packed.modules, packed.files, runner)
    place = runner / own_modules.FOLDER if edited else tmp_path
    assert finder.find_spec("ana").origin == f"{place}/ana/__init__.py"
    assert (finder.find_spec("helper").origin, finder.find_spec("unused")) == (f"{tmp_path}/helper.py", None)


@pytest.mark.parametrize("name", ["helper", "ana.cuts"])
def test_a_runner_sees_an_edit_that_has_kept_the_size_and_the_second(tmp_path, name):
    path = tmp_path / f"{name.replace('.', '/')}.py"
    path.write_text("x = 1")
    py_compile.compile(path)
    written = path.stat().st_mtime_ns
    path.write_text("x = 2")
    os.utime(path, ns=(written, written))
    packed = own_modules.pickle_with_modules(in_a_notebook("def f(): import ana, helper"))
    finder = own_modules.OwnModuleFinder(packed.modules, packed.files, tmp_path / "runner")
    spec = finder.find_spec(name, [str(path.parent)] if "." in name else None)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.x == 2


def test_a_package_with_too_much_data_stays_and_has_a_message_for_workers_without_it(tmp_path):
    with (tmp_path / "ana/data/events.root").open("wb") as file:
        file.truncate(200_000_000)
    packed = own_modules.pickle_with_modules(importlib.import_module("ana").setup)
    (module,) = packed.modules
    assert (packed.files, f"Move data such as {tmp_path}/ana/data/events.root" in module.why_unsent) == ({}, True)
    finder = own_modules.OwnModuleFinder(packed.modules, packed.files, tmp_path / "runner")
    assert finder.find_spec("ana").origin == f"{tmp_path}/ana/__init__.py"
