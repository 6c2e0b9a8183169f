"""An agent's main loop: a scanner and a step executor for each tier, and replies to requests for column maps."""

import asyncio
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hepdeck_backends.facility_client.client import Nothing
from hepdeck_model import configuration
from hepdeck_model.errors import Error
from hepdeck_model.facility.origins import AllowedOrigin
from hepdeck_server.facility.agent import managed_tiers, origin_reads
from hepdeck_server.facility.agent.app_connection import AppConnection
from hepdeck_server.facility.agent.step_executor import StepExecutor
from hepdeck_server.facility.agent.tier_scanner import TierScanner
from hepdeck_server.facility.agent_control.messages import MAX_NOTE, ColumnMapReply, ColumnMapRequest, ColumnMapRequests


async def serve(url: str, tiers: list[managed_tiers.ManagedTier]) -> None:
    """Manage `tiers` for the app at `url`, until cancelled."""
    settings = configuration.load().facility()
    origins, connection = list(map(AllowedOrigin.of, settings.origins)), AppConnection(url)
    scanners = [TierScanner(connection, each, settings.scan_seconds) for each in tiers]
    # The pool is large enough that a tier which hangs leaves threads for the others.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(8 + 4 * len(tiers)))

    async def reply_to(request: ColumnMapRequest) -> None:
        try:
            (tier,) = (each.managed.tier for each in scanners if each.id == request.tier)
            mapped = await asyncio.to_thread(origin_reads.column_map, tier, origins, request.url, request.tree)
            reply = ColumnMapReply(id=request.id, mapped=mapped)
        except (Error, ValueError) as error:
            reply = ColumnMapReply(id=request.id, error=str(error)[:MAX_NOTE])
        with suppress(Error):
            await connection.post("/questions", reply, Nothing)

    async with asyncio.TaskGroup() as group:

        async def poll_requests() -> None:
            for request in (await connection.get("/questions", ColumnMapRequests)).questions:
                group.create_task(reply_to(request))

        for action in (
            poll_requests,
            *(each.run_once for each in scanners),
            *(StepExecutor(connection, each, origins).run_once for each in scanners),
        ):
            group.create_task(connection.repeat(action))


def serve_as_own_agent(url: str) -> None:
    """Run the app's own agent, until the app closes this process's standard input."""
    logging.basicConfig(format="%(asctime)s %(levelname)s agent: %(message)s")
    threading.Thread(target=_exit_with_app, daemon=True).start()
    asyncio.run(serve(url, managed_tiers.own_agent_tiers()))


def _exit_with_app() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
