"""Runs an agent. As a module, it runs the app's own, for the app at the given URL."""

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
from hepdeck_server.facility.agent import reading, served
from hepdeck_server.facility.agent.link import Link
from hepdeck_server.facility.agent.watching import Watcher
from hepdeck_server.facility.agent.working import Worker
from hepdeck_server.facility.agents.messages import MAX_NOTE, Answer, Question, Questions


async def serve(url: str, tiers: list[served.Served]) -> None:
    """Until it is cancelled."""
    settings = configuration.load().facility()
    origins, link = list(map(AllowedOrigin.of, settings.origins)), Link(url)
    watchers = [Watcher(link, each, settings.scan_seconds) for each in tiers]
    # So that a tier that hangs leaves threads for the others.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(8 + 4 * len(tiers)))

    async def answer(question: Question) -> None:
        try:
            (tier,) = (each.served.tier for each in watchers if each.id == question.tier)
            mapped = await asyncio.to_thread(reading.column_map, tier, origins, question.url, question.tree)
            given = Answer(id=question.id, mapped=mapped)
        except (Error, ValueError) as error:
            given = Answer(id=question.id, error=str(error)[:MAX_NOTE])
        with suppress(Error):
            await link.post("/questions", given, Nothing)

    async with asyncio.TaskGroup() as group:

        async def listen() -> None:
            for question in (await link.get("/questions", Questions)).questions:
                group.create_task(answer(question))

        for turn in (
            listen,
            *(each.turn for each in watchers),
            *(Worker(link, each, origins).turn for each in watchers),
        ):
            group.create_task(link.for_ever(turn))


def _end_with_the_app() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s agent: %(message)s")
    threading.Thread(target=_end_with_the_app, daemon=True).start()
    asyncio.run(serve(sys.argv[1], served.of_the_app()))
