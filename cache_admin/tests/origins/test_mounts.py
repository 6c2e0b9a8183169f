"""Files below a slow mount, by the URL that ROOT's handlers give to XrdCl."""

import os
import random
import subprocess
from dataclasses import replace

import pytest

from hepdeck_cache import counters, plugin, program_environment, root_handlers

CONTENT = random.Random(0).randbytes(100_000)


@pytest.fixture
def cache(cache, tmp_path):
    return replace(cache, mounts=(str(tmp_path / "mount"),))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mount").mkdir()
    (path := tmp_path / "mount" / "a b?é#.root").write_bytes(CONTENT)
    return path


@pytest.fixture
def plugin_url(cache):
    def for_path(path):
        with plugin.reading_through(cache):
            return root_handlers.plugin_url(str(path))

    return for_path


def test_all_names_of_a_file_share_its_cached_bytes(reader, cache, file, plugin_url, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(file.parent)
    monkeypatch.chdir(file.parent)
    for name in (file, tmp_path / "link" / file.name, file.name, f"file://{file}"):
        assert reader.fetch(plugin_url(name)) == CONTENT
    assert (reader.counts.bytes_from_origin, reader.counts.bytes_from_cache) == (100_000, 300_000)
    assert [cached.url for cached in cache.tiers[0].files()] == [str(file)]
    assert root_handlers.with_user_locations(f"Cannot open '{plugin_url(file)}'") == f"Cannot open '{file}'"


def test_other_and_missing_files_are_left_to_root(file, plugin_url, tmp_path):
    (tmp_path / "mountain").write_text("")
    for name in (tmp_path / "mountain", file.parent / ".." / "mountain", file.parent / "absent", "root://host//a"):
        assert plugin_url(name) is None
    assert root_handlers.plugin_url(str(file)) is None


def test_a_rewrite_is_noticed_even_if_it_keeps_size_time_and_first_bytes(reader, file, plugin_url):
    reader.fetch(plugin_url(file))
    before = file.stat()
    file.write_bytes(changed := CONTENT[:300] + CONTENT[:299:-1])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reader.fetch(plugin_url(file)) == changed


def test_an_open_file_never_gives_bytes_of_two_states(reader, file, plugin_url):
    reader.open_file(plugin_url(file), name="replaced")
    file.unlink()
    file.write_bytes(CONTENT[::-1])
    assert reader.read(1000, 10, name="replaced") == CONTENT[1000:1010]

    reader.open_file(plugin_url(file))
    file.write_bytes(CONTENT)
    os.utime(file, (1, 1))
    with pytest.raises(OSError, match="changed while"):
        reader.read(2000, 10)


def test_the_filesystem_decides_who_reads_even_offline(start_reader, cache, file, plugin_url):
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    reader, url = start_reader(replace(cache, offline=True), prefix=as_user), plugin_url(file)
    assert reader.fetch(url) == CONTENT
    file.chmod(0)
    with pytest.raises(OSError, match="Permission denied"):
        reader.fetch(url)


PROGRAM = r"""
void program(const char *url, const char *path) {
  { TFile file(path, "RECREATE"); TNamed("note", "read").Write(); }
  for (const char *name : {url, path, url, path}) {
    std::unique_ptr<TFile> file(TFile::Open(name));
    printf("%s %s\n", file->GetName(), file->Get("note")->GetTitle());
  }
  std::unique_ptr<TFile> file(TFile::Open(path, "UPDATE"));
  printf("%s %s\n", file->ClassName(), gEnv->GetValue("Own.Setting", ""));
}
"""


@pytest.mark.slow
def test_any_root_program_gets_the_root_handlers_from_its_environment(cache, origin, tmp_path, monkeypatch):
    cache = replace(cache, mounts=(str(origin.directory),))
    url, path = origin.http_url("handled.root"), origin.directory / "handled.root"
    (tmp_path / "program.C").write_text(PROGRAM)
    (tmp_path / ".rootrc").write_text("Own.Setting: kept")
    monkeypatch.setenv("ROOTENV_USER_PATH", str(tmp_path))
    (scratch := tmp_path / "scratch").mkdir()
    variables = (
        os.environ | plugin.environment(cache, scratch / "counters") | program_environment.environment(cache, scratch)
    )

    command = ["root.exe", "-l", "-b", "-q", f'{tmp_path}/program.C("{url}","{path.name}")']
    printed = subprocess.check_output(command, env=variables, cwd=path.parent, text=True)

    assert printed.splitlines()[-5:] == [f"{url} read", "handled.root read"] * 2 + ["TFile kept"]
    assert [cached.url for cached in cache.tiers[0].files()] == [cache.tiers[0].file(str(path)).url] == [url]
    assert counters.read(scratch / "counters").hit_rate >= 0.5
