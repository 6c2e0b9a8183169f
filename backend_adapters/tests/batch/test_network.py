"""Nodes behind firewalls and NAT."""

import json
import subprocess
from urllib.parse import urlsplit

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.network.hosts import LOGIN, NODES
from hepdeck_testbed.services.sshd import Sshd
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

only_slurm = pytest.mark.parametrize("system", ["slurm"], indirect=True)


def logs(cluster):
    return clusters.logs(cluster.name, 500)


def passes_between_workers(cluster):
    """Return whether each worker can take a result of some megabytes from the other."""
    client, names = cluster.client, ["worker-1", "worker-2"]
    made = [client.submit(bytes, 5_000_000 + index, workers=[name]) for index, name in enumerate(names)]
    sizes = [client.submit(len, future, workers=[name]) for future, name in zip(made, names[::-1], strict=True)]
    return client.gather(sizes) == [5_000_000, 5_000_001] and client.gather(made[0]) == bytes(5_000_000)


@only_slurm
def test_nodes_that_accept_only_the_login_node_and_one_that_is_cut_off(hosts, start, squares, run_says, monkeypatch):
    monkeypatch.setenv("SESSION_PORTS", "31005,31001")
    site = {"ports": "$SESSION_PORTS", "worker_ports": [10000, 10003]}
    with hosts.firewall(f"ip saddr {LOGIN}"):
        cluster = start(site, workers=2, memory="10GB", cache=None)
        cluster.wait()
        assert cluster.client.scheduler.address == f"tls://{LOGIN}:31005"
        places = {(each.hostname, each.port) for each in map(urlsplit, cluster.client.nthreads())}
        assert places == {(address, 10000) for address in NODES.values()}
        assert passes_between_workers(cluster)
        until(lambda: all("through the supervisor" in logs(cluster)[job] for job in ("job-1", "job-2")))
        assert "through the supervisor" not in logs(cluster)["supervisor"]
        frame = cluster.RDataFrame("Events", squares)
        assert frame.Filter("square % 2 == 0").Sum("square").GetValue() == 1_200_000

    held = {usage.node.partition(":")[0]: usage.bytes_used for usage in cluster.cache.usage()}
    assert held.keys() == NODES.keys()
    assert all((hosts.directory / node / "hepdeck-0/journal/hepdeck-journal").exists() for node in NODES)

    with hosts.dropping("tcp dport 31005", ["n2"]):
        run_says(cluster, f"at {NODES['n2']} has fallen silent")


@only_slurm
def test_a_firewall_before_the_supervisor_is_named(hosts, start, run_says):
    with hosts.dropping("tcp dport 8786"):
        run_says(start({"ports": [8786, 8786]}), f"a firewall may block tls://{LOGIN}:8786")


def test_logins_to_a_node_that_accepts_no_connections(hosts, tmp_path):
    with Sshd(tmp_path, hosts.on("n1")) as sshd, hosts.firewall(), hosts.nat():
        options = {"hosts": "n1", "ssh_config": sshd.client_config, "cache": "off"}
        with hepdeck.start("ssh", workers=2, **options) as cluster:
            until(lambda: len(cluster.client.nthreads()) == 2)
            assert passes_between_workers(cluster)


@pytest.mark.parametrize("system", ["htcondor"], indirect=True)
def test_the_doctor_reports_from_the_node(hosts, system, profile, monkeypatch, tmp_path):
    profile({})
    (tmp_path / "token").touch(mode=0o600)
    (tmp_path / "token").write_text("an-opaque-token")
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(tmp_path / "token"))
    with hosts.firewall(), hosts.hiding(tmp_path):
        report = json.loads(subprocess.check_output(["hepdeck", "doctor", "htcondor", "--json"]))
    found = {each["subject"]: each for section in report["sections"] for each in section["findings"]}
    assert found["It accepts no connections"]["state"] == found["token"]["state"] == "ok"
    assert found["Your home directory"]["state"] == "absent"
    assert [subject for subject in found if subject.startswith("ROOT 6.")]
    # The pool runs jobs under another account than the user's, so nothing may stay on the node.
    (journal,) = (each for subject, each in found.items() if subject.startswith("A journal"))
    assert "It ends with the job" in journal["detail"]
    assert blocking(clusters.list_clusters()) == []
