"""Tells whether a cluster has ended, also from another login node, and removes its jobs. Everything here blocks."""

import asyncio
import socket
import ssl
from contextlib import ExitStack, suppress
from typing import Any

from distributed.comm.addressing import get_address_host_port
from filelock import FileLock, Timeout

from hepdeck_backends.adapters.backend import Backend
from hepdeck_backends.state.cluster_directory import ClusterDirectory, ClusterRecord
from hepdeck_backends.transport import tls
from hepdeck_model.errors import ClusterError, Error

# The supervisor touches its record every second. This allows for NFS's attribute cache and for clocks that differ.
_SILENCE = 180
_LONG_SILENCE = 24 * 3600
_CONNECT_SECONDS = 2


def why_ended(files: ClusterDirectory, record: ClusterRecord, *, is_ordered: bool = False) -> str | None:
    """Return why the cluster has ended, or None while its supervisor may be alive.

    Silence alone proves nothing: a live supervisor cannot touch its record once the home's token has expired. So a
    silent one that is out of reach counts as ended only after a day, or if the user has ordered it to stop.
    """
    if (why := files.why_ended(record)) or record.is_here or (silence := files.silent_seconds()) < _SILENCE:
        return why
    if record.address and record.is_reachable:
        try:
            context = tls.security(files.tls_file).get_connection_args("client")["ssl_context"]
            with socket.create_connection(get_address_host_port(record.address), _CONNECT_SECONDS) as connection:
                context.wrap_socket(connection).close()
            return None
        except (ConnectionRefusedError, ssl.SSLCertVerificationError):
            return f"Its supervisor on {record.host} is gone."
        except OSError:
            pass
    return f"Its supervisor on {record.host} has fallen silent." if is_ordered or silence > _LONG_SILENCE else None


def under_way(record: ClusterRecord) -> str:
    return f"Its jobs, named {record.tag}, are removed as soon as the batch system answers."


def remove_jobs(files: ClusterDirectory, record: ClusterRecord, backend: Backend[Any]) -> str | None:
    """Cancel an ended cluster's jobs. Return a message on failure; the next caller then tries again."""
    with ExitStack() as stack:
        try:
            if (stored := files.read()).tag == record.tag:
                if stored.jobs_removed:
                    return None
                stack.enter_context(FileLock(files.path / "removal.lock", timeout=0, mode=0o600))
        except Timeout:
            return under_way(record)
        except (Error, OSError):
            pass  # the jobs are removed also if the cluster's files are gone, or closed to this process
        try:
            asyncio.run(backend.cancel_all())
        except (ClusterError, OSError) as error:
            return f"Its jobs, named {record.tag}, may still be in the queue. {error}"
        with suppress(Error, OSError):
            if (stored := files.read()).tag == record.tag and not stored.jobs_removed:
                files.tls_file.unlink(missing_ok=True)
                files.write(stored.model_copy(update={"ended": stored.ended or record.ended, "jobs_removed": True}))
    return None
