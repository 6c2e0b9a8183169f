import os

from hepdeck_cache.journal.tier import Journal
from hepdeck_testbed.services.origin import Origin


def write_alike(paths):
    """Files that differ in neither size, time nor first bytes: only their addresses tell them apart."""
    contents = [bytes(1000) + number.to_bytes(2) for number in range(len(paths))]
    for path, content in zip(paths, contents, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (1e9, 1e9))
    return contents


def assert_kept_apart(reader, urls, contents):
    for _ in range(2):
        assert [reader.fetch(url) for url in urls] == contents
    assert reader.counts.bytes_from_origin == reader.counts.bytes_from_cache == 1002 * len(urls)


def test_the_same_path_on_two_servers_is_two_files(cache, origin, reader, tmp_path):
    with Origin(tmp_path / "second") as second:
        contents = write_alike([server.directory / "same" / "path.root" for server in (origin, second)])
        assert_kept_apart(reader, [server.url("same/path.root") for server in (origin, second)], contents)


def test_hosts_and_paths_do_not_run_into_each_other(cache):
    urls = ["root://a:1094//x", "root://b:1094//x", "root://a:1095//x", "root://a:1094//b:1094//x"]
    journal = Journal(cache.directory)
    for url in urls:
        journal.pin(url)
    assert sorted(file.url for file in journal.files()) == sorted(urls)


def test_odd_names_are_cached_apart_and_inside_the_cache(cache, origin, reader, tmp_path):
    names = ["odd/a+b", "odd/a b", "odd/a_b", "odd/a/b", "odd/a..b", "odd/..a", "odd/é*;$(x)"]
    contents = write_alike([origin.directory / name for name in names])
    urls = [origin.url(name) for name in names]
    assert_kept_apart(reader, urls, contents)
    assert sorted(file.url for file in Journal(cache.directory).files()) == sorted(urls)
    assert {len(path.relative_to(cache.directory).parts) for path in cache.directory.rglob("*")} == {1, 2}


def test_dots_lead_nowhere_on_disk(cache, tmp_path):
    url = "root://host:1094//store/../../../../escaped"
    before = set(tmp_path.iterdir())
    Journal(cache.directory).pin(url)
    assert [file.url for file in Journal(cache.directory).files()] == [url]
    assert (set(tmp_path.iterdir()), len(list(cache.directory.rglob("*")))) == (before, 3)


def test_urls_of_4000_characters_that_differ_at_the_end(cache, origin, reader):
    # xrootd takes paths of up to 1,024 characters, so the rest is a query.
    names = [f"{'/'.join(['long' * 50] * 4)}/{end}" for end in "ab"]
    contents = write_alike([origin.directory / name for name in names])
    urls = [f"{origin.url(name)}?v=".ljust(4000, "x") for name in names]
    assert_kept_apart(reader, [*urls, urls[0][:-1] + "y"], [*contents, contents[0]])
    journal = Journal(cache.directory)
    long_paths = {"root://host:1094//".ljust(3999, "x") + end for end in "ab"}
    for url in long_paths:
        journal.pin(url)
    assert {file.url for file in journal.files() if file.pinned} == long_paths


def test_a_token_is_nowhere_on_disk_and_a_new_one_still_hits(cache, reader, serve, tmp_path):
    file = serve(1000)
    with_user = file.url.replace("//", "//me:s3cr3t0@", 1)
    for url in (
        f"{file.url}?authz=Bearer%20s3cr3t1",
        f"{with_user}?authz=s3cr3t2",
        f"{file.url}?v=s3cr3t3&authz=s3cr3t4",
    ):
        assert reader.fetch(url) == file.content
        Journal(cache.directory).pin(url)
    assert reader.counts.bytes_from_cache == 1000
    written = [os.fsencode(path) + (path.read_bytes() if path.is_file() else b"") for path in tmp_path.rglob("*")]
    assert sum(file.url.encode() in text for text in written) == 4
    assert not any(b"s3cr3t" in text for text in written)
