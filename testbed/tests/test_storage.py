from concurrent.futures import ThreadPoolExecutor

import pytest

from hepdeck_model.errors import InputError
from hepdeck_testbed.datasets.storage import dataset_paths, generate_once


def test_an_interrupted_generation_leaves_no_file(tmp_path):
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate_once(tmp_path / "a.root", interrupted)
    assert not list(tmp_path.rglob("*.root"))


def test_clears_what_a_killed_generation_left(tmp_path):
    (tmp_path / ".unfinished").mkdir()
    (tmp_path / ".unfinished/draft.root").write_text("half")
    generate_once(tmp_path / "a.root", lambda path: path.write_text("whole"))
    assert [(path.name, path.read_text()) for path in tmp_path.rglob("*.root")] == [("a.root", "whole")]


def test_many_callers_generate_a_file_once(tmp_path):
    written = []
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                generate_once, [tmp_path / "a.root"] * 8, [lambda path: written.append(path.write_text("x"))] * 8
            )
        )
    assert written == [1]


def test_datasets_go_to_the_users_cache_and_never_share_a_path(hepdeck_home):
    paths = [dataset_paths("kind", 1, events, seed, None)[0] for events, seed in [(1, 0), (2, 0), (1, 1)]]
    assert len(set(paths)) == 3
    assert all(path.is_relative_to(hepdeck_home / "cache/datasets") for path in paths)


def test_refuses_an_empty_dataset():
    with pytest.raises(InputError, match="at least one"):
        dataset_paths("kind", 1, 0, 0, None)
