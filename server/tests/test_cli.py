import json
import signal
import subprocess
import sys

import pytest


def hepdeck(*arguments):
    return subprocess.run(["hepdeck", *map(str, arguments)], capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_a_cluster_from_start_to_stop(tmp_path):
    cache = tmp_path / "cache"
    started = hepdeck("cluster", "start", "--name", "cli", "--workers", 0, "--cache", cache)
    try:
        assert (started.returncode, started.stdout) == (0, "cli\n")
        assert hepdeck("cluster", "scale", "cli", 1).returncode == 0
        (listed,) = (each for each in json.loads(hepdeck("cluster", "list", "--json").stdout) if each["name"] == "cli")
        assert (listed["state"], listed["requested"], listed["cache"]) == ("running", 1, str(cache))
        assert hepdeck("cluster", "list").stdout.splitlines()[1].split()[:4] == ["cli", "local", "running", "1"]
        assert "The scheduler listens at tls://127.0.0.1" in hepdeck("cluster", "logs", "cli").stdout
    finally:
        assert hepdeck("cluster", "stop", "cli").returncode == 0
    assert "cli" not in hepdeck("cluster", "list").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cluster", "stop", "absent"], "There is no cluster named 'absent'"),
        (["cluster", "start", "--cache-limit", "2"], "'2' is not a size"),
        (["exec", "--cache-limit", "2", "--", "true"], "'2' is not a size"),
        (["exec", "--cache", __file__, "--", "true"], __file__),
    ],
)
def test_mistakes_get_one_plain_message(arguments, message):
    done = hepdeck(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("cache", "second"),
    [("cache", "50.0 kB from cache, 0 B from origin, hit rate 100.0%"), ("off", "0 B from cache, 50.0 kB from origin")],
)
def test_exec_reads_through_the_cache_and_sums_up_on_stderr(origin, tmp_path, monkeypatch, cache, second):
    monkeypatch.chdir(tmp_path)
    content = "0123456789" * 5000
    (origin.directory / f"exec-{cache}.txt").write_text(content)
    for summary in ("0 B from cache, 50.0 kB from origin, hit rate 0.0%", second):
        done = hepdeck("exec", "--cache", cache, "--", "xrdcp", "-s", origin.url(f"exec-{cache}.txt"), "-")
        assert (done.returncode, done.stdout) == (0, content)
        assert summary in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "code"),
    [(["sh", "-c", "exit 3"], 3), (["sh", "-c", "kill -KILL $$"], 137), (["no-such-program", "--help"], 127)],
)
def test_exec_exits_as_its_command_did(command, code):
    assert hepdeck("exec", *command).returncode == code


def test_exec_passes_termination_on():
    command = ["hepdeck", "exec", "--", sys.executable, "-uc", "import time; print('up'); time.sleep(200)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
