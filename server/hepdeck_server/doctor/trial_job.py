"""Submits one job of a profile, and checks the network, software, disk and credentials as its node sees them."""

import secrets
import time
from collections.abc import Iterator
from contextlib import closing

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.startup import profiles
from hepdeck_backends.startup.registry import BACKENDS
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport import worker_comms
from hepdeck_backends.transport.threads import blocking
from hepdeck_backends.worker import node_report
from hepdeck_backends.worker.node_report import NodeReport
from hepdeck_engine import versions
from hepdeck_model import configuration
from hepdeck_model.clusters import CredentialStatus
from hepdeck_model.errors import ClusterError, InputError
from hepdeck_model.text.durations import format_duration
from hepdeck_model.text.sizes import format_size
from hepdeck_server.doctor.findings import DoctorReport, Finding, Section, make_finding


def try_profile(name: str, timeout: float) -> DoctorReport:
    profile, _ = profiles.checked(configuration.load(), name)
    if not ((backend := BACKENDS[profile.backend]).starts_workers and backend.has_dask_workers):
        raise InputError(f"{name!r} submits no jobs. Run `hepdeck doctor` without a name.")
    began = time.monotonic()
    fewest = bounds.min or 1 if (bounds := profile.bounds("workers")) and not bounds.choices else None
    options = {"workers": fewest} if fewest else {}
    with hepdeck.start(name, name=f"doctor-{secrets.token_hex(3)}", **options) as cluster:
        try:
            cluster.scale(1)
            cluster.wait(1, timeout)
        except ClusterError as error:
            return DoctorReport(sections=[Section(title="Job", findings=[make_finding("FAULT", name, str(error))])])
        job = make_finding("ok", f"A worker was ready after {format_duration(time.monotonic() - began)}")
        with closing(ClusterExecutor(cluster.name)) as executor:
            key = str(ClusterDirectory(cluster.name).tls_file)
            address, answer = executor.client.run(node_report.report, key).popitem()
            is_direct = not address.startswith(worker_comms.SCHEME) or executor.ask(
                "hepdeck_is_direct", address=address
            )
        node = NodeReport.model_validate_json(answer)
        sections = {
            "Job": [job],
            f"Network of {node.host}": _network(node, is_direct=is_direct),
            "Software": _software(node),
            "Disks": _disks(node),
            "Credentials": _credentials(node, blocking(clusters.status(cluster.name)).credentials),
        }
        return DoctorReport(sections=[Section(title=title, findings=list(each)) for title, each in sections.items()])


def _network(node: NodeReport, *, is_direct: bool) -> Iterator[Finding]:
    yield make_finding("ok", f"It reaches the supervisor at {node.scheduler}")
    if is_direct:
        yield make_finding("ok", "It accepts connections from the supervisor")
    else:
        yield make_finding("ok", "It accepts no connections", "The supervisor relays its results.")


def _software(node: NodeReport) -> Iterator[Finding]:
    ours = versions.without_root()
    for name, version in node.versions.items():
        differs = ours.get(name, version) != version
        yield make_finding(
            "FAULT" if differs else "ok", f"{name} {version}", f"This host has {ours.get(name)}." * differs
        )
    yield make_finding(
        "FAULT" if node.plugin_problem else "ok", f"The plug-in, in {node.python}", node.plugin_problem or ""
    )


def _disks(node: NodeReport) -> Iterator[Finding]:
    yield make_finding("ok" if node.sees_home else "absent", "Your home directory")
    for store in node.stores:
        free = f"{format_size(store.free)} are free." if store.free is not None else ""
        ending = " It ends with the job. The profile's `scratch` can name a lasting place." * store.ends_with_job
        detail = store.problem or free + ending
        yield make_finding("FAULT" if store.problem else "ok", f"{store.title}: {store.location}", detail)


def _credentials(node: NodeReport, sent: list[CredentialStatus]) -> Iterator[Finding]:
    arrived = {each.kind: each for each in node.credentials}
    for each in sent:
        if each.kind not in arrived and each.kind != "s3":
            yield make_finding("FAULT", each.kind, each.problem or "It has not reached the node.")
    for kind, each in arrived.items():
        left = each.expires and each.expires - time.time()
        if each.problem:
            yield make_finding("FAULT", kind, each.problem)
        elif left and left < 0:
            yield make_finding("expired", kind)
        else:
            yield make_finding("ok", kind, f"It expires in {format_duration(left)}." if left else "")
    if not (sent or arrived):
        yield make_finding("absent", "No proxy, ticket or token")
