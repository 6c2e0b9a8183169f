import os
import pwd
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reuse.items import DamagedError, InputFile, Label
from hepdeck_cache.shared_columns import sealing
from hepdeck_cache.shared_columns.tier import SharedColumns
from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.columns import ColumnsSettings

NAME = f"{'a' * 32}-schema"
STATE = FileState("root://h:1094//a.root", 5000, 1, 2, 3, True, "f" * 32, b"root and more")
FRIEND = replace(STATE, fingerprint="e" * 32)
LABEL = Label(address=STATE.address, size=5000, server=2, stamp=3, file_id=None, parts=1, start=0, stop=9, entries=9)

AS_USER = """
import os, sys
from hepdeck_cache.reuse.items import InputFile
from hepdeck_cache.shared_columns import of_process
from hepdeck_cache.disk.reserve import Space
found, (uid, groups, name) = of_process.in_use(), sys.argv[1:]
Space.at(__import__("pathlib").Path("/")), InputFile(address="", size=0)
os.umask(0o077), os.setgroups(list(map(int, groups.split()))), os.setgid(int(uid)), os.setuid(int(uid))
if store := found.get():
    print(sorted(store.read("a", each).decode() for each in store.names("a") if each.startswith("by-")))
    store.put(InputFile(address="a", size=1), f"by-{name}", name.encode(), is_first=True)
print(found.problem)
"""


def store_in(folder, **settings):
    store = SharedColumns(ColumnsSettings(location=str(folder), **settings))
    store.prepare()
    return store


def test_only_a_reader_of_the_file_can_open_an_item():
    content = sealing.sealed([STATE, FRIEND], NAME, [b"secret ", b"values"], LABEL)
    assert b"secret" not in content
    assert sealing.opened([STATE, FRIEND], NAME, content) == (LABEL, b"secret values")
    guessed = [[replace(STATE, head=b"root"), FRIEND], [replace(STATE, fingerprint="0"), FRIEND], [STATE]]
    for states, name in [*((each, NAME) for each in guessed), ([STATE, FRIEND], "b")]:
        with pytest.raises(DamagedError):
            sealing.opened(states, name, content)
    for length in range(len(content)):
        assert not sealing.is_intact(content[:length])
        with pytest.raises(DamagedError):
            sealing.opened([STATE, FRIEND], NAME, content[:length])


def test_the_least_recently_used_files_go_and_nothing_that_others_have_put_there(tmp_path):
    store, urls = store_in(tmp_path / "columns"), [f"root://h:1094//{number}.root" for number in range(4)]
    for url in urls:
        store.put(InputFile(address=url, size=1), NAME, bytes(10_000), is_first=True)
    for age, url in enumerate(reversed(urls)):
        for path in (tmp_path / "columns" / sealing.FORMAT / store.file(url).key).iterdir():
            os.utime(path, (1e9 - age, 1e9 - age))
    store.mark(urls[0], "used", "a user/+", 7200)
    (notes := tmp_path / "columns" / sealing.FORMAT / store.file(urls[1]).key / "notes.txt").write_text("mine")
    (tmp_path / NAME).write_text("mine")
    (tmp_path / "columns" / sealing.FORMAT / ("b" * 32)).symlink_to(tmp_path)

    store_in(tmp_path / "columns", limit="30kB", low_watermark="25kB")
    assert [(each.url, each.used_by) for each in store.files()] == [(urls[0], ("a user/+",)), (urls[3], ())]
    assert (store.usage().limit, store.usage().seconds_saved) == (30_000, 7200)
    assert notes.read_text() == (tmp_path / NAME).read_text() == "mine"


def test_a_directory_that_is_open_to_all_is_refused(tmp_path):
    (tmp_path / sealing.FORMAT).mkdir()
    (tmp_path / sealing.FORMAT).chmod(0o777)
    with pytest.raises(CacheError, match="open to users outside its group"):
        store_in(tmp_path)


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users takes root")
def test_members_share_and_an_outsider_gets_nothing():
    with tempfile.TemporaryDirectory(dir="/tmp") as place:
        Path(place).chmod(0o1777)
        declared = f'[{{"location": "{place}", "group": "61000"}}]'

        def as_user(name, groups):
            command = [sys.executable, "-c", AS_USER, str(pwd.getpwnam(name).pw_uid), groups, name]
            return subprocess.check_output(command, env=os.environ | {"HEPDECK_COLUMN_STORES": declared}, text=True)

        assert as_user("nobody", "") == "None\n"
        assert as_user("daemon", "61000") == "[]\nNone\n"
        assert as_user("nobody", "") == "None\n"
        assert as_user("bin", "61000") == "['daemon']\nNone\n"
