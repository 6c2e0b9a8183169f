import os

import pytest

from hepdeck_backends.state import node_scratch
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache import spec

OWN = f"hepdeck-{os.geteuid()}"


@pytest.fixture
def places(tmp_path):
    for name in ("open", "linked", "good", "job"):
        (tmp_path / name).mkdir()
    (tmp_path / "open" / OWN).mkdir()
    (tmp_path / "open" / OWN).chmod(0o777)
    (tmp_path / "linked" / OWN).symlink_to(tmp_path / "job")
    return ["/dev/shm", "/proc", *(str(tmp_path / name) for name in ("absent", "open", "linked", "good"))]


def test_memory_and_folders_that_others_have_prepared_are_passed_over(places, tmp_path):
    assert node_scratch.find(places) == tmp_path / "good" / OWN
    assert node_scratch.find(places[:-1]) is None


def test_a_folder_that_htcondor_has_mounted_from_the_sandbox_is_passed_over(places, tmp_path, monkeypatch):
    monkeypatch.setenv("_CONDOR_SCRATCH_DIR", str(tmp_path / "job"))
    (inside := tmp_path / f"job{tmp_path}").mkdir(parents=True)
    (inside / "good").symlink_to(tmp_path / "good")
    assert node_scratch.find(places) is None


@pytest.mark.parametrize("is_own_account", [True, False])
def test_a_job_under_a_shared_account_keeps_its_stores_to_itself_and_within_its_disk(is_own_account, places, tmp_path):
    launch = WorkerLaunch(
        scheduler="",
        cache=spec.resolve("{scratch}/journal"),
        reuse_directory="{scratch}/reuse",
        reuse_limit=5 * 10**9,
        scratch=places,
        uid=os.geteuid() + (not is_own_account),
        disk=10**9,
    )
    stores = launch.stores_at("n1", 1, tmp_path / "job")
    place = tmp_path / "good" / OWN if is_own_account else tmp_path / "job"
    assert (stores.cache.directory, stores.reuse.location) == (place / "journal", f"{place}/reuse")
    assert (stores.cache.limit, stores.reuse.limit) == (
        (None, 5 * 10**9) if is_own_account else (6 * 10**8, 15 * 10**7)
    )
