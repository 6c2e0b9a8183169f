import os

from hepdeck_backends.adapters.platforms.platform_worker import PlatformWorker


def test_a_new_platform_worker_removes_what_a_killed_one_left_and_spares_a_live_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])
    first = PlatformWorker(tmp_path)
    (live,) = tmp_path.glob("*/post-*")
    killed = [live.with_name(f"post-{pid}-0.00-x") for pid in (2**22, os.getpid())]
    for directory in killed:
        (directory / "credentials").mkdir(parents=True)

    PlatformWorker(tmp_path).close()

    assert list(tmp_path.glob("*/post-*")) == [live]
    first.close()
