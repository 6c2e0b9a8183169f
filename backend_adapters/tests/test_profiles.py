import getpass
import re
import sys
from pathlib import Path

import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.startup import profiles
from hepdeck_backends.transport.threads import blocking
from hepdeck_model import configuration_files
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import InputError

BOUNDED = """
[caches.ssd]
directory = "/scratch/{user}/{node}/{worker}"
limit = "20GB"

[profiles.small]
backend = "local"
title = "Zürich, klein"
setup = '''
source a
source b
'''
options = { workers = 3, cache = "ssd", idle_minutes = 30, cache_limit = "2GB" }

[profiles.small.editable]
workers = { min = 1, max = 4 }
cache_limit = { max = "10GB" }
cache = { choices = ["ssd", "off"] }
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The four files, earliest first. Only the one that HEPDECK_CONFIG names exists so far."""
    paths = {
        "system": tmp_path / "system.toml",
        "prefix": tmp_path / "prefix/etc/hepdeck/config.toml",
        "named": tmp_path / "named.toml",
        "user": tmp_path / "config.toml",
    }
    paths["prefix"].parent.mkdir(parents=True)
    paths["named"].touch()
    monkeypatch.setattr(configuration_files, "SYSTEM_FILE", paths["system"])
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "prefix"))
    monkeypatch.setenv("HEPDECK_CONFIG", str(paths["named"]))
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path))
    return paths


def resolve(backend, **options):
    return profiles.resolve(StartRequest(backend=backend, options=options))


def offers():
    return {offer.name: offer for offer in profiles.offers()}


def test_later_files_win_key_by_key(files):
    files["system"].write_text('[profiles.p]\nbackend="local"\npython="1"\ninterface="1"\nsetup="1"\noptions.workers=1')
    files["prefix"].write_text('[profiles.p]\npython="2"\ninterface="2"\ncontact_address="2"')
    files["named"].write_text('[profiles.p]\npython="3"\ninterface="3"\noptions.idle_minutes=3')
    files["user"].write_text('[profiles.p]\npython="4"\noptions.idle_minutes=4')
    got = resolve("p")
    assert (got.site.setup, got.site.contact_address, got.site.interface, got.site.python) == ("1", "2", "3", "4")
    assert (got.backend, got.options.workers, got.options.idle_minutes) == ("local", 1, 4)


def test_the_schema_has_only_editable_options_with_their_defaults_and_bounds(files):
    files["system"].write_text(BOUNDED)
    offer = offers()["small"]
    fields = offer.options_schema["properties"]
    assert (offer.title, offer.unavailable, set(fields)) == ("Zürich, klein", None, {"workers", "cache", "cache_limit"})
    assert [fields["workers"][word] for word in ("default", "minimum", "maximum")] == [3, 1, 4]
    assert fields["cache"]["anyOf"][0]["enum"] == ["ssd", "off"]
    assert "at most 10GB" in fields["cache_limit"]["description"]
    assert offers()["local"].options_schema["properties"]["workers"]["default"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 5}, "workers: in the profile 'small' it must be at least 1 and at most 4, not 5"),
        ({"workers": "0"}, "at least 1"),
        ({"cache_limit": "10GiB"}, "at most 10GB"),
        ({"cache_limit": None}, "at most 10GB"),
        ({"cache": "/elsewhere"}, "one of ssd, off"),
        ({"cache": ""}, "one of ssd, off"),
        ({"idle_minutes": 0}, "idle_minutes: the profile 'small' fixes it at 30"),
        ({"min_workers": 1}, "min_workers: the profile 'small' leaves it unset"),
        ({"worker": 1}, "Did you mean 'workers'"),
        ({"setup": "true"}, "no option 'setup'"),
    ],
)
def test_what_is_out_of_bounds_is_refused(files, options, message):
    files["system"].write_text(BOUNDED)
    with pytest.raises(InputError, match=message):
        resolve("small", **options)


def test_the_bounds_themselves_and_a_locked_options_own_value_are_allowed_also_as_text(files):
    files["system"].write_text(BOUNDED)
    got = resolve("small", workers="4", cache_limit="10000 MB", idle_minutes="30.0", min_workers=None)
    assert (got.options.workers, got.options.idle_minutes, got.cache.limit) == (4, 30, 10**10)


def test_the_backends_own_limit_holds_below_a_higher_max(files):
    files["system"].write_text('[profiles.p]\nbackend="local"\neditable.workers={max=9999}')
    fields = [offers()[name].options_schema["properties"]["workers"] for name in ("p", "local")]
    assert fields[0] == fields[1]


@pytest.mark.slow
def test_bounds_hold_when_a_running_cluster_is_scaled(files, monkeypatch):
    monkeypatch.undo()  # the supervisor is another process, and sees only the real places
    monkeypatch.setenv("HEPDECK_HOME", str(files["user"].parent))
    files["user"].write_text('[profiles.p]\nbackend="local"\noptions.workers=0\neditable.workers={max=1}')
    blocking(clusters.start(StartRequest(backend="p")))
    try:
        assert blocking(clusters.scale("p", 0)).requested == 0
        with pytest.raises(InputError, match="at most 1, not 2"):
            blocking(clusters.scale("p", 2))
        with pytest.raises(InputError, match="min_workers"):
            blocking(clusters.scale("p", 1, 0))
    finally:
        blocking(clusters.stop("p"))


def test_durations_compare_by_length(files):
    files["system"].write_text(
        '[profiles.p]\nbackend="slurm"\noptions.walltime="1h"\neditable.walltime={min="30m", max="8h"}'
    )
    assert [resolve("p", walltime=text).backend for text in ("30m", "480m", "8 h")] == ["slurm"] * 3
    for text in ("29m", "10h", "1d", "481m"):
        with pytest.raises(InputError, match="at least 30m and at most 8h"):
            resolve("p", walltime=text)


def test_a_required_option_is_for_the_profile_or_the_user_to_give(files):
    files["system"].write_text(
        '[profiles.open]\nbackend="ssh"\n[profiles.given]\nbackend="ssh"\noptions.hosts="a"\n'
        '[profiles.stuck]\nbackend="ssh"\neditable.workers=true'
    )
    assert offers()["open"].options_schema["required"] == ["hosts"]
    assert "required" not in offers()["given"].options_schema
    assert "profiles.stuck.options.hosts: this is missing" in offers()["stuck"].unavailable


def test_a_user_may_choose_defaults_within_the_bounds(files):
    files["system"].write_text(BOUNDED)
    files["user"].write_text('[profiles.small]\nbackend="local"\nsetup="mine"\noptions.workers=4')
    assert (resolve("small").options.workers, resolve("small").site.setup) == (4, "mine")


@pytest.mark.parametrize(
    "line",
    [
        "editable.workers={max=8}",
        "editable.idle_minutes=true",
        "options.idle_minutes=0",
        "options.workers=8",
        'directives=["--time=99:00:00"]',
        'backend="ssh"',
    ],
)
def test_a_users_file_cannot_lift_the_sites_bounds(files, line):
    files["system"].write_text(BOUNDED)
    files["user"].write_text(f"[profiles.small]\n{line}")
    with pytest.raises(InputError, match=re.escape(f"{files['user']}: profiles.small.{re.split('[.=]', line)[0]}")):
        resolve("small")


def test_a_users_file_cannot_redefine_the_sites_cache(files):
    files["system"].write_text(BOUNDED)
    files["user"].write_text('[caches.ssd]\nlimit="9TB"')
    with pytest.raises(InputError, match="has a cache of this name"):
        resolve("small")


def test_a_later_file_of_the_site_may_widen_and_lock(files):
    files["system"].write_text(BOUNDED)
    files["named"].write_text("[profiles.small.editable]\nworkers={max=8}\ncache=false")
    assert resolve("small", workers=8).options.workers == 8
    assert set(offers()["small"].options_schema["properties"]) == {"workers", "cache_limit"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('backend="slrum"', r"backend: There is no backend 'slrum'.*Did you mean 'slurm'"),
        ('interfce="lo"', r"interfce: There is no such key. Did you mean 'interface'"),
        ("workers=2", r"workers: .*belongs in \[profiles.local.options\]"),
        ("ports=[9, 1]", "ports: give the first and the last port"),
        ("options.wokers=2", r"options.wokers: .*Did you mean 'workers'"),
        ('options.workers="many"', "options.workers: .*integer"),
        ("options.min_workers=5", r"options: min_workers \(5\) is above"),
        ('options.cache="ftp://bucket"', "options.cache: A cache cannot be"),
        ('options.cache="nvme"', "options.cache: No cache is named 'nvme'"),
        ('editable.cache={choices=["/tmp/$USER"]}', "editable.cache: .*USER is not expanded"),
        ("editable.wokers=true", r"editable.wokers: .*Did you mean 'workers'"),
        ("editable.workers={maxx=2}", r"editable.workers.maxx: .*Did you mean 'max'"),
        ("editable.workers=4", "editable.workers: give true, false, or a table"),
        ("editable.workers={min=4, max=1}", "editable.workers: min is above max"),
        ("editable.workers={min=4}", "editable.workers: The default, 2, is out of bounds"),
        ("editable.cache_limit={max=2}", "editable.cache_limit: The backend does not take 2"),
        ('editable.cache={max="b"}', "editable.cache: Only numbers, sizes and durations"),
    ],
)
def test_a_bad_profile_fails_by_name_and_alone_and_never_falls_back(files, line, message):
    files["system"].write_text(f'[profiles.local]\nbackend="local"\n{BOUNDED}')
    files["prefix"].write_text(f"[profiles.local]\n{line}")
    files["user"].write_text('[profiles.local]\ntitle="Mine"')
    expected = f"{re.escape(str(files['prefix']))}: profiles.local.{message}"
    with pytest.raises(InputError, match=expected):
        resolve("local")
    assert re.match(expected, offers()["local"].unavailable)
    assert resolve("small").options.workers == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[profiles.p]\nbackend = local\n", "not valid TOML.*line 2"),
        (b"[profiles.p]\nsetup = '''\nnever closed\n", "not valid TOML.*line 3"),
        (b"\n\n# Z\xfcrich\n", "not UTF-8 text.*line 3"),
        (b"[profile.local]\n", "Did you mean 'profiles'"),
        (b'[profiles]\nbackend="local"', r"\[profiles.NAME\]"),
        (b'hide="local"', "hide takes a list"),
    ],
)
def test_a_file_that_cannot_be_understood_stops_everything(files, content, message):
    files["system"].write_bytes(content)
    for attempt in (offers, lambda: resolve("local")):
        with pytest.raises(InputError, match=f"{re.escape(str(files['system']))}.*{message}"):
            attempt()


def test_a_named_file_must_exist(files):
    files["named"].unlink()
    with pytest.raises(InputError, match=r"HEPDECK_CONFIG names .*named\.toml"):
        offers()


def test_a_file_reached_twice_counts_once(files, monkeypatch):
    files["user"].write_text(BOUNDED)
    monkeypatch.setenv("HEPDECK_CONFIG", str(files["user"]))
    assert resolve("small").options.workers == 3


def test_a_file_from_windows_reads_as_a_clean_one(files):
    files["user"].write_text(BOUNDED, encoding="utf-8-sig", newline="\r\n")
    assert (resolve("small").site.setup, offers()["small"].title) == ("source a\nsource b", "Zürich, klein")


def test_a_hidden_backend_is_neither_offered_nor_started_but_its_profiles_are(files):
    files["system"].write_text(f'hide=["local"]\n{BOUNDED}')
    files["user"].write_text("hide=[]")
    assert ("local" in offers(), resolve("small").backend) == (False, "local")
    with pytest.raises(InputError, match="hides the backend 'local'"):
        resolve("local")


def test_a_named_cache_gives_its_limit_and_leaves_placeholders_to_the_workers(files):
    files["system"].write_text(BOUNDED)
    cache = resolve("local", cache="ssd").cache
    assert (cache.directory, cache.limit) == (Path(f"/scratch/{getpass.getuser()}/{{node}}/{{worker}}"), 20 * 10**9)
    assert resolve("local", cache="./ssd").cache.directory == Path.cwd() / "ssd"
    with pytest.raises(InputError, match="at most 20GB"):
        resolve("local", cache="ssd", cache_limit="21GB")
    with pytest.raises(InputError, match=r"no cache named 'sdd'\. Did you mean 'ssd'"):
        resolve("local", cache="sdd")


@pytest.mark.parametrize("directory", ["relative", "/scratch/$USER", "/scratch/{host}"])
def test_a_named_cache_with_an_ambiguous_directory_is_refused(files, directory):
    files["user"].write_text(f'[caches.c]\ndirectory="{directory}"')
    with pytest.raises(InputError, match=r"caches\.c\.directory"):
        resolve("local", cache="c")


def test_the_manuals_example_loads(files):
    manual = (Path(__file__).parents[2] / "docs/admin/site-configuration.md").read_text(encoding="utf-8")
    files["system"].write_text(re.findall("```toml\n(.*?)```", manual, re.DOTALL)[0])
    assert list(offers()) == ["batch", "local", "jobqueue", "ssh", "existing", "spark", "lambda", "oscar"]
    got = resolve("batch", walltime="8h", memory="4GB", partition="long")
    assert (got.backend, got.options.workers, got.site.ports, got.cache.limit) == (
        "slurm",
        10,
        (8786, 8799),
        2 * 10**11,
    )
    assert resolve("local").options.idle_minutes == 30
