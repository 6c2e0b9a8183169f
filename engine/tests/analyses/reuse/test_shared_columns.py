"""A member whose own stores are empty starts from the columns that another has left to the group."""

import getpass
import os
import shutil
from contextlib import ExitStack

import pytest

import hepdeck
from hepdeck_testbed.services.minio import Minio


@pytest.fixture(scope="module", params=["directory", "bucket"])
def member(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("group")
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        location = folder / "columns"
        if request.param == "bucket":
            location = (minio := stack.enter_context(Minio(folder / "minio"))).make_bucket()
            for name, value in minio.environment.items():
                patch.setenv(name, value)
        (folder / "site.toml").write_text(f"""
            [caches.group.columns]
            location = "{location}"
            [profiles.local]
            backend = "local"
            reuse_directory = "{folder}/own"
        """)
        patch.setenv("HEPDECK_CONFIG", str(folder / "site.toml"))
        with pytest.raises(hepdeck.Error, match="no cache for reads"):
            hepdeck.start("local", name="mistaken", cache="group")
        yield stack.enter_context(hepdeck.start("local", name="member", workers=1, cache="off"))


def as_newcomer(member, url, analysis):
    member.cache.reuse.evict(pattern="*")
    return analysis(member.RDataFrame("t", url)).GetValue(), member.last_run


def first(frame):
    return frame.Filter("x < 200").Define("total", "Sum(v) + y").Sum("total")


def second(frame):
    return frame.Filter("x < 200").Filter("y > 0.5").Define("other", "v * 2").Max("other")


def looser(frame):
    return frame.Filter("x < 900").Sum("y")


def test_another_analysis_reads_nothing_from_the_origin(root, member, relay, origin, write_events, monkeypatch):
    url = relay.url(name := write_events())

    def local(analysis):
        return analysis(root.RDataFrame("t", str(origin.directory / name))).GetValue()

    assert as_newcomer(member, url, first)[0] == local(first)
    for analysis in (second, looser):
        value, run = as_newcomer(member, url, analysis)
        assert (value, run.bytes_from_origin, run.reuse.from_skims) == (local(analysis), 0, 1)
        assert "have come from the shared columns:" in run.reuse.notes[0]
    (file,) = hepdeck.cache("group").files(name)
    assert (file.made_by, file.used_by, file.hits) == ((getpass.getuser(),), (getpass.getuser(),), 2)
    assert file.seconds_saved > 0

    with monkeypatch.context() as patch:
        patch.setenv("HEPDECK_SHARED_COLUMNS", "off")
        assert as_newcomer(member, url, second)[1].bytes_from_origin > 0

    write_events(name=name)
    value, run = as_newcomer(member, url, second)
    assert (value, run.bytes_from_origin > 0) == (local(second), True)

    frame = member.RDataFrame("t", url)
    (origin.directory / name).unlink()
    member.cache.reuse.evict(pattern="*")
    with pytest.raises(hepdeck.Error, match=name):
        second(frame).GetValue()


def test_what_rests_on_a_users_word_is_not_shared(member, relay, write_events, space):
    space.declare('double factor() { return gSystem->Getenv("NO_SUCH_VARIABLE") ? 1 : 2; }')
    hepdeck.pure(space("$::factor"))
    url = relay.url(name := write_events())

    def analysis(frame):
        return frame.Define("vouched", space("y * $::factor()")).Define("later", "vouched + 1").Sum("later")

    value, run = as_newcomer(member, url, analysis)
    assert run.loops.generated == 1
    assert "later" in next(member.cache.reuse.files(name)).columns
    store = hepdeck.cache("group")._tiers[0]
    (column,) = (each for each in store.names(store.file(url).url) if "-column-" in each)
    assert column.endswith("-whole")
    assert as_newcomer(member, url, analysis)[0] == value


def test_damaged_columns_and_a_store_that_is_gone_cost_only_time(member, relay, write_events):
    url = relay.url(name := write_events())
    value, _ = as_newcomer(member, url, first)
    cache = hepdeck.cache("group")
    store, (file,) = cache._tiers[0], cache.files(name)
    for each in (each.name for each in store.objects.listed(file.key) if "-column-" in each.name):
        store.objects.write(each, store.objects.read(each)[:-20] + os.urandom(20))
    assert next(cache.verify(url)).bytes_damaged
    again, run = as_newcomer(member, url, first)
    assert (again, run.bytes_from_origin > 0) == (value, True)
    assert as_newcomer(member, url, first)[1].bytes_from_origin == 0

    assert [each.url for each in cache.evict(url)] == [file.url]
    assert as_newcomer(member, url, first)[1].bytes_from_origin > 0
    if not store._settings.bucket:
        shutil.rmtree(store._settings.location)
        assert as_newcomer(member, url, first)[0] == value
