"""Asks a Dask Gateway where one of the user's clusters is. Signing in is left to Gateway's own configuration."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from distributed import Security

from hepdeck_model.errors import ClusterError

_ANSWER_SECONDS = 20


def locate(address: str | None, cluster: str) -> tuple[str, Security]:
    """Return the address and keys of the cluster's scheduler. `address` defaults to Dask's gateway.address."""
    with ThreadPoolExecutor(1) as thread:  # a kernel's own thread has a running event loop
        return thread.submit(asyncio.run, _locate(address, cluster)).result()


async def _locate(address: str | None, cluster: str) -> tuple[str, Security]:
    try:
        # The import also registers gateway:// addresses with Dask.
        from dask_gateway import Gateway  # type: ignore[import-untyped]
    except ImportError:
        raise ClusterError("Dask Gateway needs its client. Install it with: pip install dask-gateway") from None
    where = f"the Dask Gateway at {address}" if address else "the Dask Gateway in Dask's configuration"
    try:
        async with asyncio.timeout(_ANSWER_SECONDS), Gateway(address, asynchronous=True) as gateway:
            running = [report.name for report in await gateway.list_clusters(status="running")]
            # Only the report on a single cluster holds its keys.
            report = await gateway.get_cluster(cluster) if cluster in running else None
    except Exception as error:  # authenticators are plug-ins, and raise what they like
        refused = getattr(error, "status", None) in (401, 403)
        why = "it refused the login. Check gateway.auth in Dask's configuration." if refused else str(error)
        raise ClusterError(f"Cannot use {where}: {why or 'it does not answer.'}") from None
    if report is None or report.scheduler_address is None:
        others = f"You have: {', '.join(running)}." if running else "You have none."
        raise ClusterError(f"No cluster {cluster!r} is running on {where}. {others}")
    return report.scheduler_address, report.security
