"""A library's variables, in the process that has loaded it."""

import ctypes
import os
import subprocess

import pytest

from hepdeck_engine.kernel.library_memory import LibraryMemory

SOURCE = """#include <string>
#include <vector>
static int number = 7, other = 0;
static std::vector<int> filled{1, 2}, empty;
static std::string text = "short";
extern "C" void set_number() { number = 8; }
extern "C" void set_other() { other = 1; }
extern "C" void set_empty() { empty.push_back(1); }
extern "C" void set_text() { text = "other"; }
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "libbuilt.so"
    subprocess.run([os.environ["CXX"], "-shared", "-fPIC", "-xc++", "-", "-o", path], input=SOURCE.encode(), check=True)
    return path.read_bytes()


@pytest.fixture
def loaded(built, tmp_path):
    (path := tmp_path / "libcopy.so").write_bytes(built)
    return path, ctypes.CDLL(path)


@pytest.mark.parametrize("setter", [None, "set_number", "set_empty", "set_text"])
def test_a_change_before_the_first_look_is_found(loaded, setter):
    path, library = loaded
    if setter:
        getattr(library, setter)()
    memory = LibraryMemory(path)
    memory.compare_with_new_process([])
    assert memory.changed(list) == bool(setter)


def test_a_first_state_that_cannot_be_found_is_not_taken_for_the_present_one(loaded, tmp_path):
    memory = LibraryMemory(loaded[0])
    memory.compare_with_new_process([tmp_path / "libgone.so"])
    assert "libgone.so" in memory.why_unknown


@pytest.mark.parametrize("is_set_before", [False, True])
def test_only_the_changes_of_an_initialization_are_expected(loaded, is_set_before):
    path, library = loaded
    memory = LibraryMemory(path)
    if is_set_before:
        library.set_other()
    before = memory.now()
    library.set_number()
    memory.expect_changes_since(before)
    assert memory.changed(list) == is_set_before
