import shutil
import subprocess

import pytest

from hepdeck_backends.adapters.ssh import REMOTE_COMMAND, SshOptions
from hepdeck_backends.adapters.ssh_hosts import Host, parse_hosts
from hepdeck_backends.client import clusters
from hepdeck_backends.supervisor.jobs.sizing import LiveJob, resize
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import InputError


def test_hosts_are_read_as_users_type_them():
    assert parse_hosts(" node1,me@node2.example.org:2222\n\t[::1]:22 , me@EXAMPLE.ORG@10.0.0.1,") == [
        Host("node1"),
        Host("node2.example.org", "me", 2222),
        Host("::1", None, 22),
        Host("10.0.0.1", "me@EXAMPLE.ORG"),
    ]


@pytest.mark.parametrize(
    "hosts",
    ["-v", "-oPort=1", "-l@a", "me@-a", "a;b", "$(a)", "`a`", "a'b", "a%h", "a:0", "a:65536", "a:b", "@a", "a\0", "é"],
)
def test_what_is_not_a_host_is_refused(hosts):
    with pytest.raises(InputError, match=r"hosts: .* is not a host"):
        SshOptions.checked({"hosts": f"good {hosts}"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hosts": " , "}, "at least one host"),
        ({"hosts": "a b a"}, "'a' is listed twice"),
        ({"hosts": "a b", "workers": 7, "workers_per_host": 3}, "7 workers do not fit on 2 hosts.*at most 6"),
        ({"hosts": "a", "identity_file": "key\ndate"}, "identity_file: .* is not a path"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        SshOptions.checked(options)


def test_growing_never_gives_a_job_workers_of_two_hosts():
    change = resize([LiveJob("first", (1,), running=True)], 7, per_job=3, fixed_hosts=True)
    assert change.submit == ((2, 3), (4, 5, 6), (7,))


def test_the_preview_shows_the_login(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = clusters.preview(StartRequest(backend="ssh", options={"hosts": "me@a:2222 b", "identity_file": "key"}))
    assert f"-i {tmp_path}/key -oIdentitiesOnly=yes -l me -p 2222 -- a\n" in script
    assert "BatchMode=yes" in script
    assert "HostKey" not in script


@pytest.mark.parametrize("shell", [name for name in ("sh", "bash", "zsh", "tcsh", "fish") if shutil.which(name)])
def test_any_login_shell_runs_the_script_and_leaves_it_the_rest_of_the_input(shell, tmp_path):
    feed = "words=('a  b' \"c!\" '\\d')\nprintf '%s|' \"${words[@]}\"\nexec cat\n\0the key\n"
    environment = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    command = [shutil.which(shell), "-c", REMOTE_COMMAND]
    done = subprocess.run(command, input=feed, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "a  b|c!|\\d|the key\n"
