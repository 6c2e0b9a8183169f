import asyncio
import logging

import distributed
import pytest

from hepdeck_backends.client import connection


@pytest.mark.parametrize(("kind", "logs"), [(distributed.Client, True), (connection.Client, False)])
def test_only_dasks_own_client_logs_the_loss_of_its_scheduler(kind, logs):
    records = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = records.append

    async def lose_scheduler():
        scheduler = await distributed.Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0")
        async with kind(scheduler.address, asynchronous=True, set_as_default=False, timeout=30) as client:
            client._timeout = 0.2
            await scheduler.close()
            await client._handle_report_task  # ends when the client has given up
            assert client.status == "closed"

    logger = logging.getLogger("distributed.client")
    logger.addHandler(handler)
    try:
        asyncio.run(asyncio.wait_for(lose_scheduler(), 60))
    finally:
        logger.removeHandler(handler)
    assert bool(records) == logs
