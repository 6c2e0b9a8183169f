"""Reports that must not be lost wait here, in the user's state directory, until the facility has them.

Any of the user's processes may send them, even at once: the facility counts each report one time.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from hepdeck_backends.facility_client import client
from hepdeck_backends.facility_client.client import Facility, RefusedError
from hepdeck_model import home
from hepdeck_model.errors import Error
from hepdeck_model.facility.clusters import Receipt, Report
from hepdeck_model.shape import Shape

logger = logging.getLogger(__name__)

KEPT = 1000

_PERMANENT_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


class _StoredReport(Shape):
    version: Literal[1] = 1
    written: float
    report: Report


class Outbox:
    def __init__(self, facility: Facility) -> None:
        self._directory = home.state_directory() / "reports" / facility.folder

    def add(self, report: Report) -> None:
        """Store a report, and remove the oldest ones beyond KEPT."""
        self._directory.parent.mkdir(mode=0o700, exist_ok=True)
        self._directory.mkdir(mode=0o700, exist_ok=True)
        draft = self._directory / f"{time.time_ns()}-{report.tag}.draft"
        draft.write_text(_StoredReport(written=time.time(), report=report).model_dump_json(), encoding="utf-8")
        draft.replace(draft.with_suffix(".1.json"))
        for old in self.waiting()[:-KEPT]:
            old.unlink(missing_ok=True)

    def waiting(self) -> list[Path]:
        """Return the stored reports, oldest first. Their names hold the format's version, so newer ones are skipped."""
        return sorted(self._directory.glob("*.1.json"))

    async def deliver(self, send: Callable[[Report], Awaitable[object]], seconds: float) -> bool:
        """Send reports for about `seconds`, and return whether all were sent. Raises at the first failure."""
        deadline = time.monotonic() + seconds
        for path in await asyncio.to_thread(self.waiting):
            try:
                stored = _StoredReport.model_validate_json(await asyncio.to_thread(path.read_bytes))
                await send(stored.report.model_copy(update={"age": max(0, time.time() - stored.written)}))
            except FileNotFoundError:  # another process has sent it
                continue
            except (ValidationError, RefusedError) as error:
                if isinstance(error, RefusedError) and error.status not in _PERMANENT_REFUSALS:
                    raise
                logger.warning("The report %s is damaged, and would block the rest: %s", path.name, error)
            path.unlink(missing_ok=True)
            if time.monotonic() > deadline:
                return False
        return True


async def catch_up() -> None:
    """Send what clusters have left behind. What cannot be sent now stays."""
    try:
        if facility := await asyncio.to_thread(client.configured):
            await Outbox(facility).deliver(lambda each: facility.ask("POST", "/reports", Receipt, body=each), math.inf)
    except (Error, OSError) as error:
        logger.debug("Reports have to wait: %s", error)
