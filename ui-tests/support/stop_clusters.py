"""Stops every cluster under HEPDECK_HOME. Otherwise they would outlive the JupyterLab of a test."""

import asyncio

from hepdeck_backends.client import clusters


async def main() -> None:
    for status in await clusters.list_clusters():
        await clusters.stop(status.name)


asyncio.run(main())
