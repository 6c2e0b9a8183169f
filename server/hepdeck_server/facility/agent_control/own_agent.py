"""Starts the app's own agent, for the caches that the app's host reaches.

The agent is a separate process, so that a crash or a hung mount cannot stop the app.
"""

import asyncio
import logging
import sys
from contextlib import suppress

from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS, without_secrets
from hepdeck_backends.facility_client.client import TOKEN_VARIABLE

_log = logging.getLogger(__name__)


async def run_own_agent(url: str, token: str) -> None:
    """Keep the agent running until cancelled. It exits when its standard input closes, however the app ends."""
    environment = without_secrets(keeping=(*STORAGE_KEYS, "BEARER_TOKEN"))
    while True:
        agent = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "hepdeck_server.facility.agent", url.rstrip("/")),
            stdin=asyncio.subprocess.PIPE,
            env=environment | {TOKEN_VARIABLE: token},
        )
        try:
            _log.warning("The app's own agent has ended with code %s, and starts again.", await agent.wait())
        finally:
            with suppress(ProcessLookupError):
                agent.kill()
            await agent.wait()
        await asyncio.sleep(5)
